package io.faro.tools.doctor;

import io.faro.spark.doctor.Finding;
import io.faro.transport.verbs.KernelDevices;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * RDMA devices, with their ports, addresses and MTUs, as the kernel lists them.
 *
 * @param addresses gives an interface's IP addresses, but for link-local ones
 */
record Devices(HostFiles files, Function<String, List<String>> addresses) {
  private static final String ALL = "sys/class/infiniband";

  /** RoCE's largest packet, and its headers. */
  private static final int ROOMY_MTU = 4200;

  List<Finding> check() {
    List<String> names = files.names(ALL);
    if (names.isEmpty()) {
      return List.of(
          Finding.warn(
              "devices",
              "The kernel knows no RDMA device, so blocks from other hosts go over TCP",
              "Load the card's driver, such as mlx5_ib. In a container, ask for the RDMA device resource"));
    }
    List<Finding> findings = new ArrayList<>();
    findings.add(
        files.isUsable("dev/infiniband/rdma_cm")
            ? Finding.ok("devices", String.join(", ", names))
            : Finding.fail(
                "devices",
                String.join(", ", names)
                    + ", but /dev/infiniband/rdma_cm is missing or closed to this user",
                "Run 'modprobe -a rdma_ucm ib_uverbs'. In a container, pass /dev/infiniband in"));
    for (String device : names) {
      if (files.text(ALL + "/" + device + "/node_guid").matches("[0:]+")) {
        findings.add(
            Finding.fail(
                "guid",
                device
                    + " has a GUID of zero, as a new virtual function does, so rdma_cm cannot use it",
                "On its host, give the function a MAC address or a node GUID with 'ip link set DEVICE vf N', and bind its driver again"));
      }
      if (new KernelDevices(files.root().resolve(ALL)).isEfa(device)) {
        findings.add(
            Finding.warn(
                "card",
                device + " is " + KernelDevices.EFA_IS_UNSUPPORTED,
                "Blocks from other hosts go over TCP, unless there is an InfiniBand, RoCE or iWARP card"));
      } else {
        files
            .names(ALL + "/" + device + "/ports")
            .forEach(port -> checkPort(device, port, findings));
      }
    }
    return findings;
  }

  private void checkPort(String device, String number, List<Finding> findings) {
    String folder = ALL + "/" + device + "/ports/" + number + "/";
    String port = device + " port " + number;
    String state = files.text(folder + "state").replaceFirst("^\\d+: ", "");
    boolean ethernet = files.text(folder + "link_layer").equals("Ethernet");
    boolean roce = ethernet && !files.text(ALL + "/" + device + "/node_type").contains("RNIC");
    String detail =
        "%s is %s: %s, ".formatted(port, state, roce ? "RoCE" : ethernet ? "iWARP" : "InfiniBand")
            + files.text(folder + "rate");
    if (!state.equals("ACTIVE")) {
      findings.add(
          Finding.warn(
              "port",
              detail,
              ethernet
                  ? "Check the cable, and bring its interface up"
                  : "Check the cable, and that a subnet manager runs"));
      return;
    }
    findings.add(Finding.ok("port", detail));
    List<String> links = interfacesOf(device, folder);
    List<String> addressed =
        links.stream().filter(link -> !addresses.apply(link).isEmpty()).toList();
    if (addressed.isEmpty()) {
      findings.add(
          Finding.warn(
              "address",
              port + " has no IP address that peers could use; its interfaces are " + links,
              ethernet
                  ? "Give its interface one"
                  : "Run 'modprobe ib_ipoib', and give its interface one"));
    }
    for (String link : addressed) {
      findings.add(Finding.ok("address", port + " is " + link + " " + addresses.apply(link)));
      long mtu = files.number("sys/class/net/" + link + "/mtu");
      findings.add(
          roce && mtu < ROOMY_MTU
              ? Finding.warn(
                  "mtu",
                  link + " has an MTU of " + mtu + ", so RoCE sends small packets",
                  "Raise it to " + ROOMY_MTU + " or more, on all hosts and switches")
              : Finding.ok("mtu", link + " has an MTU of " + mtu));
    }
  }

  /** RoCE names them beside its GIDs. An InfiniBand card's are in its PCI device. */
  private List<String> interfacesOf(String device, String portFolder) {
    String byGid = portFolder + "gid_attrs/ndevs/";
    return Stream.of(
            files.names(byGid).stream().map(index -> files.text(byGid + index)),
            Stream.of(files.text(ALL + "/" + device + "/parent")),
            files.names(ALL + "/" + device + "/device/net").stream())
        .flatMap(names -> names)
        .filter(name -> !name.isEmpty())
        .distinct()
        .toList();
  }
}
