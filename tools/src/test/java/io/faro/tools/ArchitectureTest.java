package io.faro.tools;

import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideOutsideOfPackages;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Which package may use which. */
class ArchitectureTest {
  private static final JavaClasses FARO =
      new ClassFileImporter()
          .withImportOption(
              location -> !location.contains("test-classes") && !location.contains("-tests.jar"))
          .importPackages("io.faro");

  @Test
  void packagesHaveNoCycles() {
    slices().matching("io.faro.(**)").should().beFreeOfCycles().check(FARO);
  }

  /** Each row names packages below {@code io.faro}, and all others of Faro's that they may use. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          transport..               | transport..
          spark.*..                 | transport..
          spark                     | shuffle
          shuffle..                 | transport transport.registry spark..
          shuffle.format            | spark.compat
          shuffle.protocol          | transport
          shuffle.files             | transport spark.conf
          shuffle.memory            | spark.conf spark.compat shuffle.read.spill
          shuffle.peers             | transport spark.conf spark.driver shuffle.protocol shuffle.files shuffle.metrics
          shuffle.serve             | transport spark.runtime shuffle.protocol shuffle.files shuffle.peers
          shuffle.fetch             | transport spark.conf spark.compat shuffle.protocol shuffle.files shuffle.peers shuffle.metrics
          shuffle.read..            | spark.conf spark.compat shuffle.fetch shuffle.format shuffle.memory shuffle.metrics
          shuffle.write             | spark.conf spark.compat shuffle.format shuffle.files shuffle.memory shuffle.metrics shuffle.read.combine
          shuffle.ui                | spark.compat spark.driver spark.ui shuffle.metrics
          sql..                     | spark.conf spark.compat spark.ui
          sql.keys                  | sql.keys
          sql.compat                | spark.compat
          sql.plan                  | spark.compat sql.compat
          sql.explain               | spark.ui sql.conf sql.compat sql.plan
          sql.expression            | spark.compat spark.ui sql.explain sql.compat sql.plan sql.keys
          sql.filter                | spark.conf sql.conf sql.compat sql.plan sql.keys sql.expression sql.explain
          sql.join                  | spark.compat sql.conf sql.compat sql.plan sql.explain
          moe..                     | transport.. spark..
          moe.plugin                | spark.conf spark.ui
          moe.exchange.collective   | transport moe.backend
          moe.exchange.channel      | transport moe.backend moe.exchange.collective
          moe.exchange.group        | transport transport.registry moe.backend moe.exchange.collective moe.exchange.channel
          moe.exchange..            | transport transport.registry moe.backend moe.ring
          tools.logs                | spark.compat spark.ui shuffle.metrics
          tools.gain                | spark.conf spark.ui tools.logs
          tools.doctor              | transport.. spark.doctor
          tools.check               | transport transport.verbs spark.. shuffle tools.doctor
          """)
  void packagesUseOnlyWhatIsListed(String packages, String allowed) {
    String[] reachable =
        Stream.of((packages + " " + allowed).split(" ", -1))
            .map(name -> "io.faro." + name)
            .toArray(String[]::new);
    noClasses()
        .that()
        .resideInAPackage("io.faro." + packages)
        .should()
        .dependOnClassesThat(resideInAPackage("io.faro..").and(resideOutsideOfPackages(reachable)))
        .check(FARO);
  }

  @Test
  void theTransportTheDoctorAndMostOfMoeRunWithoutSpark() {
    noClasses()
        .that()
        .resideInAnyPackage(
            "io.faro.transport..", "io.faro.tools.doctor", "io.faro.spark.doctor", "io.faro.moe..")
        .and()
        .resideOutsideOfPackages("io.faro.moe.spark", "io.faro.moe.cluster", "io.faro.moe.plugin")
        .should()
        .dependOnClassesThat(
            resideInAnyPackage("io.faro.spark..", "org.apache.spark..", "scala..")
                .and(resideOutsideOfPackages("io.faro.spark.doctor")))
        .check(FARO);
  }
}
