# For Kubeflow's Spark operator, 2.1 or newer. Build the image from the Dockerfile here.
apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata:
  name: faro-check
spec:
  type: Java
  mode: cluster
  sparkVersion: 4.0.0
  image: spark-faro:latest
  # This runs Faro's cluster check. Put your own application here.
  mainApplicationFile: local:///opt/spark/jars/faro.jar
  mainClass: io.faro.cli.Main
  arguments: [check]
  sparkConf:
    spark.shuffle.manager: io.faro.shuffle.FaroShuffleManager
  driver:
    serviceAccount: spark-operator-spark
  executor:
    instances: 2
