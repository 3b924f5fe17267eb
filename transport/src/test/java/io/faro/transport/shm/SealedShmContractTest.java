package io.faro.transport.shm;

import io.faro.transport.TransportContract;
import io.faro.transport.TransportKind;

class SealedShmContractTest extends TransportContract {
  SealedShmContractTest() {
    super(TransportKind.SEALED_SHM);
  }
}
