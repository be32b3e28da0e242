# API replicas and training workers on a PostgreSQL and an S3 bucket that you provide.
# Both read the Secret `ridgeserve`; docs/deployment.md shows how to make it. Name your own registry in both images.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ridgeserve-api
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: ridgeserve, app.kubernetes.io/component: api}
  template:
    metadata:
      labels: {app.kubernetes.io/name: ridgeserve, app.kubernetes.io/component: api}
    spec:
      automountServiceAccountToken: false
      # The Service below would otherwise set RIDGESERVE_PORT to a URL.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: api
          image: registry.example.com/ridgeserve:0.1.0
          args: [serve, --no-worker, --workers=2, --cache-mb=512]
          envFrom:
            - secretRef: {name: ridgeserve}
          ports:
            - {name: http, containerPort: 8000}
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {cpu: "2", memory: 2Gi, ephemeral-storage: 10Gi}
          # Only the start waits for the store. With /ready as the readiness probe, a database outage would take every
          # replica out of the Service, although their loaded models still predict.
          startupProbe:
            httpGet: {path: /ready, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /health, port: http}
            timeoutSeconds: 10
            failureThreshold: 6
          lifecycle:
            # Requests keep coming until every node has heard that the pod is going.
            preStop:
              exec: {command: [sleep, "5"]}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: home, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: home, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ridgeserve-worker
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: ridgeserve, app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: ridgeserve, app.kubernetes.io/component: worker}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        # It has no port to probe. If it stops renewing its lease, its job goes to another worker.
        - name: worker
          image: registry.example.com/ridgeserve:0.1.0
          args: [worker]
          envFrom:
            - secretRef: {name: ridgeserve}
          # Fits are sized to these limits.
          resources:
            requests: {cpu: "2", memory: 8Gi}
            limits: {cpu: "4", memory: 8Gi, ephemeral-storage: 10Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: home, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: home, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: ridgeserve
spec:
  selector: {app.kubernetes.io/name: ridgeserve, app.kubernetes.io/component: api}
  ports:
    - {name: http, port: 8000, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: ridgeserve-api
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: ridgeserve, app.kubernetes.io/component: api}
