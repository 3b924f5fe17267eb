package io.faro.transport.verbs;

import com.ibm.disni.verbs.IbvQP;
import com.ibm.disni.verbs.IbvRecvWR;
import com.ibm.disni.verbs.IbvSendWR;
import com.ibm.disni.verbs.IbvSge;
import com.ibm.disni.verbs.SVCPostRecv;
import com.ibm.disni.verbs.SVCPostSend;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;

/**
 * A queue pair's reusable work requests. DiSNI fixes a chain's length and opcode when it is built,
 * so there is one for each opcode and power of two, made on first use. Not thread-safe.
 */
final class WorkChains {
  static final int LONGEST = 32;

  private final IbvQP qp;
  private final Map<Integer, SVCPostSend> chains = new HashMap<>();
  private final List<SVCPostRecv> receives = new ArrayList<>();

  WorkChains(IbvQP qp) {
    this.qp = qp;
  }

  /** A chain in which only the last request signals its completion. */
  SVCPostSend chain(int opcode, int length, long id) throws IOException {
    int key = length * 8 + opcode;
    SVCPostSend chain = chains.get(key);
    if (chain == null) {
      List<IbvSendWR> requests = new ArrayList<>();
      for (int i = 0; i < length; i++) {
        IbvSendWR request = new IbvSendWR();
        request.setWr_id(id);
        request.setOpcode(opcode);
        request.setSend_flags(i == length - 1 ? IbvSendWR.IBV_SEND_SIGNALED : 0);
        request.setSg_list(listOf(new IbvSge()));
        requests.add(request);
      }
      chain = qp.postSend(requests, null);
      chains.put(key, chain);
    }
    return chain;
  }

  static void setLocal(SVCPostSend.SendWRMod request, long address, int length, int key) {
    SVCPostSend.SgeMod local = request.getSgeMod(0);
    local.setAddr(address);
    local.setLength(length);
    local.setLkey(key);
  }

  static void setRemote(SVCPostSend.SendWRMod request, long address, int key) {
    request.getRdmaMod().setRemote_addr(address);
    request.getRdmaMod().setRkey(key);
  }

  /** Prepares the receive of the next slot. */
  void addReceive(long id, long address, int length, int key) throws IOException {
    IbvSge local = new IbvSge();
    local.setAddr(address);
    local.setLength(length);
    local.setLkey(key);
    IbvRecvWR request = new IbvRecvWR();
    request.setWr_id(id);
    request.setSg_list(listOf(local));
    receives.add(qp.postRecv(List.of(request), null));
  }

  void postReceive(int slot) throws IOException {
    receives.get(slot).execute();
  }

  @SuppressWarnings({"JdkObsolete", "NonApiType"}) // DiSNI takes no other list.
  private static LinkedList<IbvSge> listOf(IbvSge element) {
    return new LinkedList<>(List.of(element));
  }

  void free() {
    chains.values().forEach(SVCPostSend::free);
    receives.forEach(SVCPostRecv::free);
  }
}
