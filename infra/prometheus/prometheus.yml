# For the Compose fleet. A service's name resolves to each of its replicas.
global:
  scrape_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: postrider-ingest
    dns_sd_configs:
      - { names: [ingest], type: A, port: 8081 }
  # The gauges from the database are the same in every process, so only ingest is asked for them.
  - job_name: postrider-fleet
    params: { fleet: ["false"] }
    dns_sd_configs:
      - { names: [planner, worker-email, worker-webhook], type: A, port: 8081 }
