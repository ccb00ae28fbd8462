# A StatefulSet, so that each pod keeps its volume, and with it the models.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: footnote-bot
spec:
  serviceName: footnote
  podManagementPolicy: Parallel
  updateStrategy: {type: OnDelete} # Two releases must not share a catalog.
  replicas: 2
  selector:
    matchLabels: {app: footnote, role: bot}
  template:
    metadata:
      labels: {app: footnote, role: bot}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8081"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: footnote
          image: footnote:0.3.0
          args: [serve, --role, bot, --replica]
          env:
            - name: DATABASE_URL
              valueFrom: {secretKeyRef: {name: footnote, key: DATABASE_URL}}
            - name: QDRANT_URL
              valueFrom: {secretKeyRef: {name: footnote, key: QDRANT_URL}}
          envFrom:
            - secretRef: {name: footnote}
          ports:
            - {name: public, containerPort: 8080}
            - {name: private, containerPort: 8081}
          startupProbe: # A migration comes before the port opens.
            httpGet: {path: /healthz, port: private}
            periodSeconds: 5
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: private}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: private}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 768Mi}
            limits: {cpu: "2", memory: 1536Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /config, readOnly: true}
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: settings
          configMap: {name: footnote}
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 5Gi}}
---
# Route only the public port from the internet: Teams, Slack over HTTP, and webhooks.
apiVersion: v1
kind: Service
metadata:
  name: footnote
spec:
  selector: {app: footnote, role: bot}
  ports:
    - {name: public, port: 8080, targetPort: public}
    - {name: private, port: 8081, targetPort: private}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: footnote-bot
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: footnote, role: bot}
