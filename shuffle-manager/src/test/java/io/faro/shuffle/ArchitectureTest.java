package io.faro.shuffle;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import org.junit.jupiter.api.Test;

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
  void theTransportKnowsNothingOfSpark() {
    noClasses()
        .that()
        .resideInAPackage("io.faro.transport..")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("io.faro.shuffle..", "org.apache.spark..", "scala..")
        .check(FARO);
  }
}
