apiVersion: v1
kind: ConfigMap
metadata: {name: app1, namespace: demo}
data:
  index.html: |
    Hello from app1
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: app1, namespace: demo}
spec:
  replicas: 2
  selector:
    matchLabels: {app: app1}
  template:
    metadata:
      labels: {app: app1}
    spec:
      containers:
        - name: web
          image: busybox:1.35.0
          command: [httpd, -f, -p, "8080", -h, /site]
          ports: [{name: http, containerPort: 8080}]
          readinessProbe: {httpGet: {path: /, port: http}, periodSeconds: 2}
          volumeMounts: [{name: site, mountPath: /site}]
      volumes:
        - {name: site, configMap: {name: app1}}
---
apiVersion: v1
kind: Service
metadata: {name: app1, namespace: demo}
spec:
  selector: {app: app1}
  ports: [{port: 80, targetPort: http}]
