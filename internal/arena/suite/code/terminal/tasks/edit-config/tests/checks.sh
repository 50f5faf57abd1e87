same service.ini "$(cat /app/service.ini)" '; Order service. Keep timeout = 30 for the proxy, see the runbook.
[server]
host = 0.0.0.0
timeout = 30
; pool_size = 4

[database]
host = db2.internal
host_check = db1.internal
connect_timeout = 30
timeout = 45   ; seconds
pool_size = 12
; pool_size_max = 40

[database.replica]
host = db1.internal
timeout = 30
; pool_size = 6

[cache]
host = cache.internal
timeout = 300'
