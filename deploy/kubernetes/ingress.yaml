# Set your controller's limits on body size and read time to suit max_body_mb and `wait=`.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: prevalent
spec:
  tls:
    - hosts: [prevalent.example.com]
      secretName: prevalent-tls
  rules:
    - host: prevalent.example.com
      http:
        paths:
          - path: /prevalent
            pathType: Prefix
            backend:
              service:
                name: prevalent
                port: { name: http }
