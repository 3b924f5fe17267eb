package io.faro.moe.cuda;

import static io.faro.moe.cuda.CudaDriver.check;
import static io.faro.moe.cuda.CudaDriver.pointer;
import static io.faro.moe.cuda.CudaDriver.stream;

import com.sun.jna.NativeLibrary;
import io.faro.moe.backend.Backend;
import io.faro.moe.backend.Encoding;
import io.faro.moe.backend.HostMemory;
import io.faro.moe.backend.KernelJob;
import io.faro.moe.backend.LayerMath;
import io.faro.moe.backend.ResidentKernel;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import jcuda.driver.*;
import jcuda.driver.CUcomputemode;
import jcuda.driver.CUevent;
import jcuda.driver.CUstream;
import jcuda.driver.JCudaDriver;

/**
 * One GPU, through its primary context, which other CUDA libraries in the process share. That
 * context is never released, since another rank here may still be using this one's memory.
 */
public final class CudaBackend implements Backend {
  public static final String NAME = "cuda";

  /** The default, legacy and per-thread streams have the handles 0 to 2. */
  private static final long LAST_IMPLICIT_STREAM = 2;

  /** {@code CU_DEVICE_ATTRIBUTE_MPS_ENABLED}. */
  private static final int MPS_ENABLED = 133;

  /** How many back ends have each device open, by its number. */
  private static final Map<Integer, AtomicInteger> USERS = new ConcurrentHashMap<>();

  private final AtomicInteger users;
  private final CUdevice device;
  private final CUcontext context = new CUcontext();
  private final CUevent marker = new CUevent();
  private final CUevent lastMark = new CUevent();
  private final Kernels kernels;

  public CudaBackend(int ordinal) {
    byte[] image = Kernels.image("kernels");
    CudaDriver.load();
    List<CUdevice> devices = devices();
    if (ordinal < 0 || ordinal >= devices.size()) {
      throw new IllegalArgumentException(
          "There is no GPU %s: this process sees %s, numbered from 0"
              .formatted(ordinal, devices.size()));
    }
    device = devices.get(ordinal);
    retainContext(ordinal);
    enter();
    kernels = new Kernels(image, device);
    check(JCudaDriver.cuEventCreate(marker, CUevent_flags.CU_EVENT_DISABLE_TIMING));
    check(JCudaDriver.cuEventCreate(lastMark, CUevent_flags.CU_EVENT_DISABLE_TIMING));
    users = USERS.computeIfAbsent(ordinal, key -> new AtomicInteger());
    users.incrementAndGet();
  }

  private void retainContext(int ordinal) {
    int status = JCudaDriver.cuDevicePrimaryCtxRetain(context, device);
    if (status != CUresult.CUDA_SUCCESS
        && Kernels.attribute(device, CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_MODE)
            != CUcomputemode.CU_COMPUTEMODE_DEFAULT) {
      throw new IllegalStateException(
          "GPU %s is in exclusive-process or prohibited mode, and refuses this process (%s). Give each rank's process a GPU of its own, or run nvidia-smi -c DEFAULT"
              .formatted(ordinal, CUresult.stringFor(status)));
    }
    check(status);
  }

  /** Says why ranks cannot run on this host's GPUs, if they cannot. */
  public static Optional<String> whyUnusable(boolean needsCublas) {
    try {
      if (count() == 0) {
        return Optional.of("This process sees no GPU");
      }
      if (needsCublas) {
        Cublas.load();
      }
      return Optional.empty();
    } catch (IllegalStateException e) {
      return Optional.of(String.valueOf(e.getMessage()));
    }
  }

  /** Of the GPUs that this process sees. It throws with the cause and the fix if there is none. */
  public static int count() {
    var unused = Kernels.image("kernels");
    CudaDriver.load();
    return devices().size();
  }

  private static List<CUdevice> devices() {
    int[] count = {0};
    check(JCudaDriver.cuDeviceGetCount(count));
    return IntStream.range(0, count[0])
        .mapToObj(
            ordinal -> {
              CUdevice found = new CUdevice();
              check(JCudaDriver.cuDeviceGet(found, ordinal));
              return found;
            })
        .toList();
  }

  /** JCuda calls the first version, which gives all MIG instances of a GPU the same identity. */
  private static String identityOf(CUdevice device) {
    byte[] uuid = new byte[16];
    check(
        NativeLibrary.getInstance("libcuda.so.1")
            .getFunction("cuDeviceGetUuid_v2")
            .invokeInt(new Object[] {uuid, (int) CudaDriver.handleOf(device)}));
    return HexFormat.of().formatHex(uuid);
  }

  /** The current context belongs to the thread. */
  void enter() {
    check(JCudaDriver.cuCtxSetCurrent(context));
  }

  @Override
  public String name() {
    return NAME;
  }

  @Override
  public String description() {
    byte[] name = new byte[256];
    check(JCudaDriver.cuDeviceGetName(name, name.length, device));
    return new String(name, StandardCharsets.US_ASCII).trim();
  }

  @Override
  public boolean isGpu() {
    return true;
  }

  @Override
  public String identity() {
    return identityOf(device);
  }

  @Override
  public boolean canReach(String identity, boolean sameProcess) {
    if (identity.equals(identity())) {
      return true;
    }
    CUdevice other =
        devices().stream()
            .filter(each -> identityOf(each).equals(identity))
            .findFirst()
            .orElse(null);
    int[] can = {0};
    if (other != null) {
      check(JCudaDriver.cuDeviceCanAccessPeer(can, device, other));
    }
    // Across processes, opening the handle turns peer access on.
    if (can[0] == 0 || !sameProcess) {
      return can[0] != 0;
    }
    CUcontext theirs = new CUcontext();
    check(JCudaDriver.cuDevicePrimaryCtxRetain(theirs, other));
    enter();
    int status = JCudaDriver.cuCtxEnablePeerAccess(theirs, 0);
    return status == CUresult.CUDA_SUCCESS
        || status == CUresult.CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
  }

  @Override
  public long freeBytes() {
    enter();
    long[] free = {0};
    check(JCudaDriver.cuMemGetInfo(free, new long[1]));
    return free[0];
  }

  @Override
  public long allocate(long bytes) {
    enter();
    CUdeviceptr memory = new CUdeviceptr();
    int status = JCudaDriver.cuMemAlloc(memory, bytes);
    if (status == CUresult.CUDA_ERROR_OUT_OF_MEMORY) {
      return 0;
    }
    check(status);
    return CudaDriver.handleOf(memory);
  }

  // What frees does not check: after a device fault every call fails, and the first error is the
  // one to report.

  @Override
  public void free(long address) {
    JCudaDriver.cuCtxSetCurrent(context);
    JCudaDriver.cuMemFree(pointer(address));
  }

  @Override
  public String export(long address) {
    enter();
    CUipcMemHandle handle = new CUipcMemHandle();
    check(JCudaDriver.cuIpcGetMemHandle(handle, pointer(address)));
    return HexFormat.of().formatHex(CudaDriver.bytesOf(handle));
  }

  @Override
  public long attach(String exported) {
    enter();
    CUipcMemHandle handle = new CUipcMemHandle();
    ByteBuffer.wrap(CudaDriver.bytesOf(handle)).put(HexFormat.of().parseHex(exported));
    CUdeviceptr memory = new CUdeviceptr();
    check(
        JCudaDriver.cuIpcOpenMemHandle(
            memory, handle, CUipcMem_flags.CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
    return CudaDriver.handleOf(memory);
  }

  @Override
  public void detach(long address) {
    JCudaDriver.cuCtxSetCurrent(context);
    JCudaDriver.cuIpcCloseMemHandle(pointer(address));
  }

  @Override
  public long pin(ByteBuffer direct) {
    enter();
    CUdeviceptr host = pointer(HostMemory.addressOf(direct));
    check(
        JCudaDriver.cuMemHostRegister(
            host, direct.capacity(), JCudaDriver.CU_MEMHOSTREGISTER_DEVICEMAP));
    CUdeviceptr mapped = new CUdeviceptr();
    check(JCudaDriver.cuMemHostGetDevicePointer(mapped, host, 0));
    return CudaDriver.handleOf(mapped);
  }

  @Override
  public void unpin(ByteBuffer direct) {
    JCudaDriver.cuCtxSetCurrent(context);
    JCudaDriver.cuMemHostUnregister(pointer(HostMemory.addressOf(direct)));
  }

  @Override
  public long newStream() {
    enter();
    CUstream stream = new CUstream();
    check(JCudaDriver.cuStreamCreate(stream, CUstream_flags.CU_STREAM_NON_BLOCKING));
    return CudaDriver.handleOf(stream);
  }

  @Override
  public void destroyStream(long stream) {
    JCudaDriver.cuCtxSetCurrent(context);
    JCudaDriver.cuStreamDestroy(stream(stream));
  }

  @Override
  public synchronized void order(long earlier, long later) {
    enter();
    check(JCudaDriver.cuEventRecord(marker, stream(earlier)));
    check(JCudaDriver.cuStreamWaitEvent(stream(later), marker, 0));
  }

  @Override
  public void mark(long stream) {
    enter();
    check(JCudaDriver.cuEventRecord(lastMark, stream(stream)));
  }

  @Override
  public void orderAfterMark(long later) {
    enter();
    check(JCudaDriver.cuStreamWaitEvent(stream(later), lastMark, 0));
  }

  @Override
  public boolean isIdle(long stream) {
    // A stream that was created knows its context, and small batches feel every call.
    if (stream >= 0 && stream <= LAST_IMPLICIT_STREAM) {
      enter();
    }
    int status = JCudaDriver.cuStreamQuery(stream(stream));
    if (status == CUresult.CUDA_ERROR_NOT_READY) {
      return false;
    }
    check(status);
    return true;
  }

  @Override
  public void copy(long target, long source, long bytes, long stream) {
    enter();
    check(JCudaDriver.cuMemcpyAsync(pointer(target), pointer(source), bytes, stream(stream)));
  }

  @Override
  public synchronized void copyByKernel(long target, long source, int bytes, long stream) {
    enter();
    kernels.launchCopy(target, source, bytes, stream(stream));
  }

  @Override
  public void fill(long address, long bytes, byte value, long stream) {
    enter();
    check(JCudaDriver.cuMemsetD8Async(pointer(address), value, bytes, stream(stream)));
  }

  @Override
  public synchronized void run(KernelJob.Kernel kernel, KernelJob job, long stream) {
    enter();
    kernels.launch(kernel, job, stream(stream));
  }

  @Override
  public LayerMath openLayerMath(Encoding type, long stream) {
    return new CudaLayerMath(kernels, this::enter, type, stream);
  }

  @Override
  public boolean canKeepKernelsResident() {
    return Kernels.attribute(device, CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH)
        != 0;
  }

  @Override
  public ResidentKernel openResident(Encoding type) {
    return new CudaResident(
        this,
        Kernels.attribute(device, CUdevice_attribute.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
        type);
  }

  @Override
  public boolean isOnlyUserHere() {
    return users.get() == 1;
  }

  @Override
  public boolean hasUsersElsewhere() {
    // Under MPS the management library lists only the server. A driver before 12.3 leaves the 0.
    int[] underMps = {0};
    JCudaDriver.cuDeviceGetAttribute(underMps, MPS_ENABLED, device);
    return underMps[0] != 0 || Nvml.processesOn(identity()) > 1;
  }

  @Override
  public synchronized void close() {
    users.decrementAndGet();
    JCudaDriver.cuCtxSetCurrent(context);
    JCudaDriver.cuEventDestroy(marker);
    JCudaDriver.cuEventDestroy(lastMark);
    kernels.close();
  }
}
