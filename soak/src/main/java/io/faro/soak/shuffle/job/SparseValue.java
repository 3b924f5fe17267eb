package io.faro.soak.shuffle.job;

import com.esotericsoftware.kryo.Kryo;
import com.esotericsoftware.kryo.KryoSerializable;
import com.esotericsoftware.kryo.io.Input;
import com.esotericsoftware.kryo.io.Output;
import java.io.Externalizable;
import java.io.IOException;
import java.io.ObjectInput;
import java.io.ObjectOutput;

/** A value that is large in the heap and small when serialized, so it fills a heap in no time. */
public final class SparseValue implements Externalizable, KryoSerializable {
  private static final long serialVersionUID = 1;

  private long id;
  private byte[] zeros;

  public SparseValue() {
    this(0, 0);
  }

  SparseValue(long id, int size) {
    this.id = id;
    zeros = new byte[size];
  }

  long content() {
    return id + zeros.length;
  }

  @Override
  public void writeExternal(ObjectOutput out) throws IOException {
    out.writeLong(id);
    out.writeInt(zeros.length);
  }

  @Override
  public void readExternal(ObjectInput in) throws IOException {
    id = in.readLong();
    zeros = new byte[in.readInt()];
  }

  @Override
  public void write(Kryo kryo, Output out) {
    out.writeLong(id);
    out.writeInt(zeros.length);
  }

  @Override
  public void read(Kryo kryo, Input in) {
    id = in.readLong();
    zeros = new byte[in.readInt()];
  }
}
