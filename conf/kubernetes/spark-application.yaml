# For Kubeflow's Spark operator, 2.1 or newer. Build the image from the Dockerfile here.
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
  driver:
    serviceAccount: spark-operator-spark
  executor:
    instances: 2
