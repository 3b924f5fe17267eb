package io.faro.transport;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;

/** The base of transports that have connections of their own, and leave the rest to another. */
public abstract class ForwardingTransport implements Transport {
  protected abstract Transport delegate();

  @Override
  public String name() {
    return delegate().name();
  }

  @Override
  public String address() {
    return delegate().address();
  }

  @Override
  public boolean addressesChange() {
    return delegate().addressesChange();
  }

  @Override
  public Region allocate(int sizeBytes, Access access) throws IOException {
    return delegate().allocate(sizeBytes, access);
  }

  @Override
  public Region register(Path file) throws IOException {
    return delegate().register(file);
  }

  @Override
  public boolean registersFilesInPlace() {
    return delegate().registersFilesInPlace();
  }

  @Override
  public Optional<Sealer> sealer() {
    return delegate().sealer();
  }

  @Override
  public boolean reaches(String host, String address) {
    return delegate().reaches(host, address);
  }

  @Override
  public void close() {
    delegate().close();
  }
}
