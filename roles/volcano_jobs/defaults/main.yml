---
# meta/argument_specs.yml describes each variable.
volcano_jobs_list: []
volcano_jobs_wait: true
volcano_jobs_accept_pending: false
volcano_jobs_wait_timeout: 300
volcano_jobs_on_error: stop
volcano_jobs_workers: 8
volcano_jobs_qps: 300
volcano_jobs_burst: 500
