package io.faro.tools;

import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideOutsideOfPackages;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import java.io.File;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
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

  @Test
  void noTwoClassesShareAName() {
    List<String> names = new ArrayList<>();
    for (File module : new File(System.getProperty("faro.root")).listFiles()) {
      if (new File(module, "src").exists()) {
        FileUtils.listFiles(new File(module, "src"), new String[] {"java"}, true)
            .forEach(file -> names.add(file.getName()));
      }
    }
    assertThat(names)
        .contains("Rules.java", "SoakCommand.java")
        .filteredOn(name -> !name.equals("package-info.java"))
        .doesNotHaveDuplicates();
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
          shuffle.memory            | spark.conf spark.compat spark.memory shuffle.metrics
          shuffle.sort              | spark.sort spark.conf spark.compat shuffle.memory
          shuffle.combine           | spark.sort spark.conf spark.compat shuffle.memory shuffle.sort
          shuffle.peers             | transport spark.conf spark.driver shuffle.protocol shuffle.files shuffle.metrics
          shuffle.serve             | transport spark.runtime shuffle.protocol shuffle.files shuffle.peers
          shuffle.fetch             | transport spark.conf spark.compat shuffle.protocol shuffle.files shuffle.peers shuffle.metrics
          shuffle.replica           | transport spark.metrics spark.conf spark.compat shuffle.protocol shuffle.files shuffle.peers shuffle.metrics shuffle.format shuffle.fetch
          shuffle.read              | spark.conf spark.compat shuffle.fetch shuffle.format shuffle.memory shuffle.metrics shuffle.combine shuffle.sort
          shuffle.write             | spark.conf spark.compat spark.memory shuffle.format shuffle.files shuffle.memory shuffle.metrics shuffle.combine
          shuffle.ui                | spark.conf spark.compat spark.driver spark.metrics spark.ui shuffle.metrics
          sql..                     | spark.sort spark.conf spark.compat spark.memory spark.metrics spark.ui
          sql.compat                | spark.compat
          sql.plan                  | sql.compat
          sql.estimate              | sql.compat sql.plan
          sql.rule                  | spark.. sql.conf sql.compat sql.plan sql.estimate
          sql.joinfilter..          | spark.. sql.conf sql.compat sql.plan sql.estimate sql.rule sql.sizes
          sql.sizes                 | sql.compat sql.plan sql.estimate
          sql.partial               | sql.compat sql.plan sql.estimate sql.rule
          sql.pushdown              | sql.compat sql.plan sql.estimate sql.rule sql.partial sql.sizes
          sql.rollup                | sql.compat sql.plan sql.estimate sql.rule sql.partial
          sql.merge                 | sql.compat sql.plan sql.estimate sql.rule sql.partial
          sql.exchange              | sql.compat sql.plan sql.estimate sql.rule sql.partial
          sql.joinfilter.keys       | sql.joinfilter.keys
          sql.rows                  | spark.conf spark.compat spark.memory
          sql.operator              | sql.conf sql.compat sql.plan sql.rule sql.rows
          sql.decimal               | sql.compat sql.rule sql.operator
          sql.sort                  | spark.sort sql.compat sql.plan sql.rule sql.rows sql.operator
          sql.combine               | sql.compat sql.rows sql.operator sql.decimal
          sql.aggregate             | sql.compat sql.plan sql.rule sql.rows sql.operator sql.sort sql.combine
          sql.window                | sql.compat sql.plan sql.rule sql.rows sql.operator sql.sort sql.combine sql.aggregate
          moe..                     | transport.. spark..
          moe.plugin                | spark.conf spark.ui
          moe.exchange.collective   | transport moe.backend
          moe.exchange.channel      | transport moe.backend moe.exchange.collective
          moe.exchange.group        | transport transport.registry moe.backend moe.exchange.collective moe.exchange.channel
          moe.exchange..            | transport transport.registry moe.backend moe.ring
          tools.plans               | sql.estimate
          tools.logs                | tools.report tools.plans spark.compat spark.metrics shuffle.metrics shuffle.ui
          tools.report              | spark.ui
          tools.gain                | sql.conf tools.plans spark.conf tools.report tools.logs
          tools.verify              | spark.conf spark.compat spark.ui sql.conf sql.compat tools.report
          tools.doctor              | transport.. spark.doctor tools.report
          tools.check               | transport transport.registry transport.verbs spark.. shuffle tools.doctor tools.report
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
