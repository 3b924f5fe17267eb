package io.faro.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.introspect.Annotated;
import com.fasterxml.jackson.databind.introspect.JacksonAnnotationIntrospector;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodTemplateSpec;
import io.faro.harness.Workspace;
import io.faro.spark.conf.Setting;
import java.io.IOException;
import java.nio.file.Files;
import org.apache.spark.SparkConf;
import org.junit.jupiter.api.Test;

/**
 * The pods in {@code conf/kubernetes}, against classes that are generated from Kubernetes' schema.
 */
class KubernetesFilesIT {
  /** The classes would otherwise keep any field that the schema does not have. */
  private static final ObjectMapper STRICT =
      YAMLMapper.builder()
          .enable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
          .annotationIntrospector(
              new JacksonAnnotationIntrospector() {
                @Override
                public Boolean hasAnySetter(Annotated member) {
                  return false;
                }
              })
          .build();

  private static String read(String file) throws IOException {
    return Files.readString(Workspace.root().resolve("conf/kubernetes").resolve(file));
  }

  @Test
  void bothFilesDescribeTheSameValidPod() throws IOException {
    Pod pod = STRICT.readValue(read("executor-pod.yaml"), Pod.class);
    JsonNode application = STRICT.readTree(read("spark-application-rdma.yaml")).get("spec");
    PodTemplateSpec template =
        STRICT.treeToValue(application.at("/executor/template"), PodTemplateSpec.class);
    assertThat(template).isEqualTo(new PodTemplateSpec(pod.getMetadata(), pod.getSpec()));

    SparkConf conf = new SparkConf(false);
    application
        .get("sparkConf")
        .properties()
        .forEach(each -> conf.set(each.getKey(), each.getValue().textValue()));
    assertThat(Setting.unknownKeys(conf)).isEmpty();
  }

  @Test
  void aMisspeltFieldWouldBeFound() throws IOException {
    String misspelt = read("executor-pod.yaml").replace("sizeLimit", "sizeLimits");
    assertThatThrownBy(() -> STRICT.readValue(misspelt, Pod.class))
        .hasMessageContaining("sizeLimits");
  }

  @Test
  void thePlainFilesAskForNoDevice() throws IOException {
    JsonNode application = STRICT.readTree(read("spark-application.yaml"));
    assertThat(application.at("/spec/executor/instances").asInt()).isPositive();
    assertThat(application.toString()).doesNotContain("rdma", "verbs", "IPC_LOCK");
    assertThat(read("kubernetes.conf").lines().filter(line -> line.startsWith("spark.")))
        .isNotEmpty()
        .noneMatch(line -> line.contains("podTemplateFile") || line.contains("verbs"));
  }
}
