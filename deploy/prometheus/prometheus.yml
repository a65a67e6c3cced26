global:
  scrape_interval: 30s
  evaluation_interval: 30s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: prevalent
    authorization:
      credentials_file: /run/secrets/read_key
    # Each replica itself and not the gateway, because each counts its own requests.
    static_configs:
      - targets: ["replica-1:8000", "replica-2:8000"]
