apiVersion: v1
kind: ConfigMap
metadata: {name: app2, namespace: demo}
data:
  index.html: |
    Hello from app2
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: app2, namespace: demo}
spec:
  replicas: 2
  selector:
    matchLabels: {app: app2}
  template:
    metadata:
      labels: {app: app2}
    spec:
      containers:
        - name: web
          image: busybox:1.35.0
          command: [httpd, -f, -p, "8080", -h, /site]
          ports: [{name: http, containerPort: 8080}]
          readinessProbe: {httpGet: {path: /, port: http}, periodSeconds: 2}
          volumeMounts: [{name: site, mountPath: /site}]
      volumes:
        - {name: site, configMap: {name: app2}}
---
apiVersion: v1
kind: Service
metadata: {name: app2, namespace: demo}
spec:
  selector: {app: app2}
  ports: [{port: 80, targetPort: http}]
