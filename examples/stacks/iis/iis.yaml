apiVersion: apps/v1
kind: Deployment
metadata: {name: iis}
spec:
  selector: {matchLabels: {app: iis}}
  # The image has some gigabytes, so give the first apply a longer --wait.
  progressDeadlineSeconds: 1800
  template:
    metadata: {labels: {app: iis}}
    spec:
      # For Server 2025, use windows-2025 and the tag windowsservercore-ltsc2025.
      runtimeClassName: windows-2022
      os: {name: windows}
      containers:
        - name: iis
          image: mcr.microsoft.com/windows/servercore/iis:windowsservercore-ltsc2022
          ports: [{name: http, containerPort: 80}]
          readinessProbe: {httpGet: {port: http}}
---
apiVersion: v1
kind: Service
metadata: {name: iis}
spec:
  selector: {app: iis}
  ports: [{port: 80, targetPort: http}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: iis}
spec:
  rules:
    - http:
        paths: [{path: /, pathType: Prefix, backend: {service: {name: iis, port: {number: 80}}}}]
