---
gang_namespace_selector: batch=true
