package io.faro.tools.doctor;

import io.faro.spark.doctor.Finding;
import io.faro.transport.verbs.KernelDevices;
import io.faro.transport.verbs.LocalAddress;
import io.faro.transport.verbs.Memlock;
import io.faro.transport.verbs.VerbsTransport;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** What can be seen without moving data. */
final class HostChecks {
  private static final long MIB = 1 << 20;
  private static final long AMPLE_BYTES = 256 * MIB;
  private static final long USUAL_MAP_COUNT = 65_530;

  private HostChecks() {}

  static List<Finding> run(Path shmFolder) {
    List<Finding> findings = new ArrayList<>();
    findings.add(
        Finding.ok(
            "java",
            "%s on %s ".formatted(Runtime.version(), System.getProperty("os.name"))
                + System.getProperty("os.arch")));
    findings.addAll(libraries());
    findings.addAll(new Devices(HostFiles.REAL, HostChecks::addressesOf).check());
    try {
      findings.add(memlock(Memlock.limitBytes(), HostFiles.REAL.text("proc/self/status")));
    } catch (IOException e) {
      findings.add(Finding.warn("memlock", "Cannot read the limit: " + e, "Mount /proc"));
    }
    findings.add(mapCount(HostFiles.REAL.number("proc/sys/vm/max_map_count")));
    findings.add(sharedMemory(shmFolder));
    return findings;
  }

  private static List<Finding> libraries() {
    try {
      VerbsTransport.loadLibrary();
    } catch (IOException | LinkageError e) {
      String cause =
          String.valueOf(e.getCause() == null ? e.getMessage() : e.getCause().getMessage());
      // Without a device, nothing is lost.
      Finding.Status status =
          KernelDevices.REAL.whyNone().isEmpty() ? Finding.Status.FAIL : Finding.Status.WARN;
      return List.of(
          cause.matches("(?s).*lib(ibverbs|rdmacm).*")
              ? new Finding(
                  "libibverbs",
                  status,
                  cause,
                  "apt-get install ibverbs-providers librdmacm1, or dnf install libibverbs librdmacm")
              : new Finding(
                  "native library",
                  status,
                  cause,
                  "Give -Djava.io.tmpdir a writable folder that allows execution, and use a jar that was built for this architecture"));
    }
    List<String> loaded =
        HostFiles.REAL
            .text("proc/self/maps")
            .lines()
            .filter(line -> line.matches(".*/lib(ibverbs|rdmacm)\\.so.*"))
            .map(line -> line.substring(line.lastIndexOf('/') + 1))
            .distinct()
            .sorted()
            .toList();
    return List.of(
        Finding.ok("native library", "It loads"),
        Finding.ok("libibverbs", String.join(", ", loaded)));
  }

  private static List<String> addressesOf(String link) {
    try {
      return LocalAddress.all().stream()
          .filter(address -> address.interfaceName().equals(link))
          .map(LocalAddress::toString)
          .toList();
    } catch (IOException e) {
      return List.of();
    }
  }

  static Finding memlock(long bytes, String processStatus) {
    if (bytes >= AMPLE_BYTES) {
      return Finding.ok("memlock", bytes == Long.MAX_VALUE ? "No limit" : bytes / MIB + " MiB");
    }
    return Finding.warn(
        "memlock",
        bytes / 1024
            + " KiB, "
            + (bytes < MIB ? "too little for RDMA" : "so RDMA can register few outputs"),
        Memlock.hasIdleCapability(processStatus)
            ? "This container has IPC_LOCK, which works only for root. Set runAsUser to 0, or give the container runtime LimitMEMLOCK=infinity"
            : "Where executors start, " + Memlock.FIX);
  }

  static Finding mapCount(long count) {
    return count == 0 || count >= USUAL_MAP_COUNT
        ? Finding.ok("vm.max_map_count", count == 0 ? "Not reported" : Long.toString(count))
        : Finding.warn(
            "vm.max_map_count",
            count + ", which executors with many outputs may reach",
            "sysctl vm.max_map_count=" + USUAL_MAP_COUNT);
  }

  private static Finding sharedMemory(Path folder) {
    String elsewhere = "name another folder in spark.faro.shm.dir";
    try {
      long free = Files.getFileStore(folder).getUsableSpace();
      String detail = folder + " has " + free / MIB + " MiB free";
      return free >= AMPLE_BYTES
          ? Finding.ok("shared memory", detail)
          : Finding.warn(
              "shared memory", detail, "Enlarge it, as with docker's --shm-size, or " + elsewhere);
    } catch (IOException e) {
      return Finding.fail(
          "shared memory",
          "Cannot use " + folder + ": " + e,
          "Mount a tmpfs there, or " + elsewhere);
    }
  }
}
