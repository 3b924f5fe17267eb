package io.faro.tools.doctor;

import io.faro.spark.doctor.ExtraCheck;
import io.faro.spark.doctor.Finding;
import io.faro.transport.Budget;
import io.faro.transport.Secret;
import io.faro.transport.Transport;
import io.faro.transport.registry.Sealing;
import io.faro.transport.registry.TransportOptions;
import io.faro.transport.registry.TransportType;
import io.faro.transport.verbs.VerbsOptions;
import io.faro.transport.verbs.VerbsTransport;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.ServiceConfigurationError;
import java.util.ServiceLoader;

/** The doctor's command line. A path counts as working only if it has moved verified bytes. */
public final class Doctor {
  private static final String USAGE =
      """
      usage: java -jar faro.jar doctor [OPTION...]

        --json            Print JSON.
        --require NAME    Fail unless this works: shm, verbs or gpu. It may be repeated.
        --interface NAME  As spark.faro.verbs.interface: a list of interfaces, devices and subnets.
        --shm-dir FOLDER  As spark.faro.shm.dir (default: /dev/shm).

      With faro-moe.jar beside faro.jar it also runs a kernel on each GPU.
      The exit status is 0 if a one-sided path works, 1 if none or not all that is required, and 2 for a wrong option.""";

  private final List<String> required = new ArrayList<>();
  private final List<Finding> findings = new ArrayList<>();
  private final List<String> working = new ArrayList<>();
  private boolean json;
  private String network = "";
  private Path shmFolder = Path.of("/dev/shm");

  private Doctor() {}

  /** Returns the exit status. */
  public static int run(List<String> arguments) {
    if (arguments.contains("--help") || arguments.contains("-h")) {
      System.out.println(USAGE);
      return 0;
    }
    Doctor doctor = new Doctor();
    try {
      doctor.parse(new ArrayDeque<>(arguments));
    } catch (IllegalArgumentException e) {
      System.err.println("faro: " + e.getMessage() + "\n" + USAGE);
      return 2;
    }
    return doctor.examine();
  }

  private void parse(Queue<String> words) {
    while (!words.isEmpty()) {
      String option = words.remove();
      switch (option) {
        case "--json" -> json = true;
        case "--shm-dir" -> shmFolder = Path.of(value(option, words)).toAbsolutePath();
        case "--interface" -> network = value(option, words);
        case "--require" -> required.add(value(option, words));
        default ->
            throw new IllegalArgumentException("There is no option " + DoctorReport.quoted(option));
      }
    }
    if (!required.stream()
        .allMatch(name -> name.equals("gpu") || TransportType.names().contains(name))) {
      throw new IllegalArgumentException("--require takes shm, verbs or gpu");
    }
    try {
      VerbsOptions.checkNetwork(network);
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(
          "--interface " + DoctorReport.quoted(network) + " is " + e.getMessage(), e);
    }
  }

  private static String value(String option, Queue<String> words) {
    if (words.isEmpty()) {
      throw new IllegalArgumentException(option + " needs a value");
    }
    return words.remove();
  }

  private int examine() {
    findings.addAll(HostChecks.run(shmFolder));
    Secret secret = new Secret(Secret.randomText());
    TransportOptions options =
        new TransportOptions(shmFolder, new VerbsOptions(network, "", 0, -1, 1), Sealing.OFF);
    for (TransportType type : TransportType.values()) {
      if (type.whyAbsent().isEmpty()) {
        tryPath(
            type.settingName(),
            fixFor(type),
            receiver -> type.open(options, secret, budget(), receiver));
      }
    }
    try {
      ServiceLoader.load(ExtraCheck.class, Doctor.class.getClassLoader())
          .forEach(extra -> findings.addAll(extra.run()));
    } catch (RuntimeException | LinkageError | ServiceConfigurationError e) {
      findings.add(
          Finding.fail(
              "gpu",
              e.toString(),
              "Take both jars from one build, and let the temporary folder and ~/.cache allow execution"));
    }
    if (required.contains("gpu")
        && findings.stream().noneMatch(each -> each.check().equals("gpu"))) {
      findings.add(Finding.fail("gpu", "It was not checked", "Put faro-moe.jar beside faro.jar"));
    }
    DoctorReport diagnosis = new DoctorReport(findings, working);
    System.out.println(json ? diagnosis.toJson() : diagnosis.toText());
    return !working.isEmpty() && required.stream().allMatch(this::passed) ? 0 : 1;
  }

  private boolean passed(String check) {
    List<Finding> own = findings.stream().filter(each -> each.check().equals(check)).toList();
    return !own.isEmpty() && own.stream().allMatch(each -> each.status() == Finding.Status.OK);
  }

  private static String fixFor(TransportType type) {
    return switch (type) {
      case SHM -> "Make the folder writable, or name another in spark.faro.shm.dir";
      case VERBS -> "Fix the findings above, then try 'rping' from rdmacm-utils";
    };
  }

  private static Budget budget() {
    return new Budget(1 << 20, 16, 2);
  }

  private void tryPath(String name, String fix, Transport.Opener opener) {
    try (TransportProbe owner = new TransportProbe(opener);
        TransportProbe reader = new TransportProbe(opener)) {
      if (owner.transport() instanceof VerbsTransport verbs) {
        verbs.describePorts().forEach(choice -> findings.add(Finding.ok("card", choice)));
        verbs
            .describeUnusedAddresses()
            .forEach(why -> findings.add(Finding.ok("card", "Not used: " + why)));
      }
      findings.add(Finding.ok(name, "Within this process: " + reader.measure(owner.offer())));
      working.add(name);
    } catch (IOException | LinkageError e) {
      findings.add(Finding.fail(name, e.toString(), fix));
    }
  }
}
