# For Kubeflow's Spark operator, 2.1 or newer. It asks for an RDMA device. Build the image from the Dockerfile here.
apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata:
  name: faro-example
spec:
  type: Java
  mode: cluster
  sparkVersion: 4.0.0
  image: spark-faro:latest
  # This example of Spark's shuffles a little. Put your own application here.
  mainApplicationFile: local:///opt/spark/examples/jars/spark-examples.jar
  mainClass: org.apache.spark.examples.GroupByTest
  sparkConf:
    spark.shuffle.manager: io.faro.shuffle.FaroShuffleManager
    spark.faro.verbs.interface: net1
  driver:
    serviceAccount: spark-operator-spark
  executor:
    instances: 2
    memoryOverhead: 2g
    # executor-pod.yaml explains these lines.
    template:
      metadata:
        annotations:
          k8s.v1.cni.cncf.io/networks: rdma-net
      spec:
        containers:
          - name: spark-kubernetes-executor
            securityContext:
              capabilities:
                add: [IPC_LOCK]
            resources:
              limits:
                rdma/hca_shared_devices_a: 1
            volumeMounts:
              - name: shm
                mountPath: /dev/shm
        volumes:
          - name: shm
            emptyDir:
              medium: Memory
              sizeLimit: 1Gi
