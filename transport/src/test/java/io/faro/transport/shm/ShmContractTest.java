package io.faro.transport.shm;

import io.faro.transport.TransportContract;
import io.faro.transport.TransportKind;

class ShmContractTest extends TransportContract {
  ShmContractTest() {
    super(TransportKind.SHM);
  }
}
