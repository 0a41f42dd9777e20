# A runtime for KServe. Build the Dockerfile, push the image, and put its name below.
apiVersion: serving.kserve.io/v1alpha1
kind: ServingRuntime
metadata:
  name: weft
spec:
  annotations:
    prometheus.kserve.io/path: /metrics
    prometheus.kserve.io/port: "8080"
  supportedModelFormats:
    - name: onnx
      version: "1"
  protocolVersions: [v2, grpc-v2]
  containers:
    - name: kserve-container
      image: weft:latest
      args: [serve, "{{.Name}}=/mnt/models", "--listen=:8080", --json, --drain-timeout=20s]
      lifecycle:
        # Requests keep coming until the pod has been taken out of its service. This needs Kubernetes 1.30.
        preStop:
          sleep: {seconds: 5}
      ports:
        - containerPort: 8080
      readinessProbe:
        httpGet: {path: /v2/health/ready, port: 8080}
      livenessProbe:
        httpGet: {path: /v2/health/live, port: 8080}
      resources:
        requests: {cpu: "1", memory: 2Gi}
        limits: {cpu: "2", memory: 2Gi}
      securityContext:
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
        readOnlyRootFilesystem: true
        runAsNonRoot: true
