---
bugfixes:
  - kueue_explain_info - where a flavor's nodes have too little for the work, the advice to raise a quota or a limit
    says to add nodes too, and the reason for ``starts`` or ``preempts`` says that the pods would wait for a node.
  - kueue_explain_info - a job whose ``kind`` has a stray space or full stop is refused with its line, and no longer
    left out as another object. A request such as ``5e-1`` needs no quotes.
