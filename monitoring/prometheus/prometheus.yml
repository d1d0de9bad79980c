# The least that Prometheus needs. The rules and the dashboard expect the job name "zeek".
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: zeek
    # The manager lists the metrics ports of all nodes. Put its address and port here.
    http_sd_configs:
      - url: http://127.0.0.1:9991/services.json
        refresh_interval: 1m
