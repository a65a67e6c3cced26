apiVersion: 1
providers:
  - name: Prevalent
    type: file
    options: { path: /var/lib/grafana/dashboards }
