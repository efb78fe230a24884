# A page on a volume, behind the Gateway. It keeps every greeting that it has had.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: {{ .Release.Name }}}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }}}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app: {{ .Release.Name }}}}
  template:
    metadata: {labels: {app: {{ .Release.Name }}}}
    spec:
      terminationGracePeriodSeconds: 1
      volumes: [{name: site, persistentVolumeClaim: {claimName: {{ .Release.Name }}}}]
      containers:
        - name: web
          image: busybox:1.35.0
          command: [sh, -ec, 'echo "$0" >>/site/index.html; exec httpd -f -p 8080 -h /site', {{ quote .Values.greeting }}]
          volumeMounts: [{name: site, mountPath: /site}]
---
apiVersion: v1
kind: Service
metadata: {name: {{ .Release.Name }}}
spec: {selector: {app: {{ .Release.Name }}}, ports: [{port: 80, targetPort: 8080}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: {{ .Release.Name }}}
spec:
  parentRefs: [{name: traefik, namespace: traefik}]
  hostnames: [greeter.example.test]
  rules: [{backendRefs: [{name: {{ .Release.Name }}, port: 80}]}]
