# In the checkout, after ./faro build:  docker build -f conf/kubernetes/Dockerfile -t spark-faro target/dist
ARG SPARK_IMAGE=apache/spark:4.0.0
FROM ${SPARK_IMAGE}
USER root
RUN apt-get update \
  && apt-get install -y --no-install-recommends ibverbs-providers librdmacm1 \
  && rm -rf /var/lib/apt/lists/*
COPY faro.jar /opt/spark/jars/
USER spark
