apiVersion: v1
kind: Namespace
metadata: {name: demo}
---
# Written for ingress-nginx, as many existing Ingresses are. Traefik serves it unchanged.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: apps
  namespace: demo
  annotations:
    nginx.ingress.kubernetes.io/rewrite-target: /
spec:
  ingressClassName: nginx
  rules:
    - http:
        paths:
          - {path: /app1, pathType: Prefix, backend: {service: {name: app1, port: {number: 80}}}}
          - {path: /app2, pathType: Prefix, backend: {service: {name: app2, port: {number: 80}}}}
