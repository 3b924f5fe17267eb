package io.faro.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.harness.Workspace;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** How the faro script gets packages, with a path that holds only mocks of the system's tools. */
class PackagesIT {
  @TempDir Path bin;

  @BeforeEach
  void aSystemWithOnePackage() throws IOException {
    mock("mvn", "exit 0");
    mock("dpkg-query", "[ \"$4\" = present ] && echo installed");
    mock("env", "exec /usr/bin/env \"$@\"");
    mock("apt-get", "echo \"apt-get $*\" >&2");
    mock("id", "echo 0");
  }

  private void mock(String name, String script) throws IOException {
    Path file = Files.writeString(bin.resolve(name), "#!/bin/sh\n" + script + "\n");
    assertThat(file.toFile().setExecutable(true)).isTrue();
  }

  private Command need(String packages) throws Exception {
    return Command.run(
        "packages",
        List.of(
            "bash",
            "-c",
            "set -euo pipefail; PATH=$1; source \"$2\"; need_packages " + packages,
            "faro",
            bin.toString(),
            Workspace.root().resolve("scripts/packages.sh").toString()),
        Duration.ofSeconds(30));
  }

  @Test
  void whatIsInstalledIsLeftAlone() throws Exception {
    assertThat(need("present").succeeded().output()).isEmpty();
  }

  @Test
  void rootInstallsOnlyWhatIsMissing() throws Exception {
    assertThat(need("one present two").succeeded().output())
        .contains("apt-get -qq install --no-install-recommends one two");
  }

  @Test
  void aUserWhoMayNotInstallIsGivenTheCommand() throws Exception {
    mock("id", "echo 1000");
    mock("sudo", "exit 1");
    Command run = need("one present two");
    assertThat(run.status()).isEqualTo(1);
    assertThat(run.output())
        .contains("sudo apt-get install --no-install-recommends one two")
        .doesNotContain("apt-get -qq");
  }

  @Test
  void aFailedInstallationEndsWithTheCommand() throws Exception {
    mock("apt-get", "exit 100");
    Command run = need("one");
    assertThat(run.status()).isEqualTo(1);
    assertThat(run.output()).contains("sudo apt-get install --no-install-recommends one");
  }
}
