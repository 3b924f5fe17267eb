package io.faro.moe;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
  private static final JavaClasses MOE =
      new ClassFileImporter()
          .withImportOption(new ImportOption.DoNotIncludeTests())
          .importPackages("io.faro.moe");

  @Test
  void packagesHaveNoCycles() {
    slices().matching("io.faro.(**)").should().beFreeOfCycles().check(MOE);
  }

  @Test
  void onlyOnePackageKnowsSpark() {
    noClasses()
        .that()
        .resideOutsideOfPackage("io.faro.moe.spark")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("io.faro.shuffle..", "org.apache.spark..", "scala..")
        .check(MOE);
  }
}
