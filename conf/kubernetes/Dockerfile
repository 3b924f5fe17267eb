# In the checkout, after ./faro build:  docker build -f conf/kubernetes/Dockerfile -t spark-faro .
ARG SPARK_IMAGE=apache/spark:4.0.0
FROM ${SPARK_IMAGE}
USER root
RUN apt-get update \
  && apt-get install -y --no-install-recommends ibverbs-providers librdmacm1 \
  && rm -rf /var/lib/apt/lists/*
COPY target/dist/faro.jar /opt/spark/jars/
# For gpu.conf, which also needs cuBLAS in the image.
COPY target/dist/faro-moe.jar conf/find-gpus /opt/faro/
USER spark
