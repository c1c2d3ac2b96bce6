---
bugfixes:
  - kueue_explain_info - where a flavor's nodes have too little for the work, the advice to raise a quota or a limit
    says to add nodes too, and the reason for ``starts`` or ``preempts`` says that the pods would wait for a node.
