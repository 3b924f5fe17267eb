package io.faro.moe.ring;

import io.faro.moe.backend.Backend;
import io.faro.moe.backend.Encoding;
import io.faro.moe.cpu.CpuBackend;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.util.concurrent.atomic.AtomicInteger;

/** The CPU back end as if it were a GPU, with a {@link Consumer} for its resident kernel. */
public final class FakeGpu {
  public volatile boolean usedElsewhere;
  public volatile boolean streamsAreBusy;
  public volatile boolean refusesResident;
  public final AtomicInteger users = new AtomicInteger();

  /** Those to the back end and to its consumers, which would be native on a GPU. */
  public final AtomicInteger calls = new AtomicInteger();

  public volatile Consumer.Trouble trouble = Consumer.Trouble.NONE;

  public Backend open() {
    CpuBackend cpu = new CpuBackend();
    users.incrementAndGet();
    return (Backend)
        Proxy.newProxyInstance(
            Backend.class.getClassLoader(),
            new Class<?>[] {Backend.class},
            (proxy, method, arguments) -> {
              calls.incrementAndGet();
              try {
                return switch (method.getName()) {
                  case "canKeepKernelsResident" -> true;
                  case "openResident" -> {
                    if (refusesResident) {
                      throw new IllegalStateException("out of memory");
                    }
                    yield new Consumer(this, cpu, (Encoding) arguments[0]);
                  }
                  case "isOnlyUserHere" -> users.get() == 1;
                  case "hasUsersElsewhere" -> usedElsewhere;
                  case "isIdle" -> !streamsAreBusy;
                  case "close" -> users.decrementAndGet();
                  default -> method.invoke(cpu, arguments);
                };
              } catch (InvocationTargetException e) {
                throw e.getCause();
              }
            });
  }
}
