package io.faro.moe.spark;

import io.faro.moe.model.ModelFiles;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.Serializable;
import java.nio.ByteBuffer;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.Path;
import org.apache.spark.util.SerializableConfiguration;

/** A checkpoint's folder on any Hadoop file system. */
record HadoopFiles(String folder, SerializableConfiguration hadoop)
    implements ModelFiles, Serializable {
  @Override
  public long size(String name) throws IOException {
    Path file = new Path(folder, name);
    try {
      return file.getFileSystem(hadoop.value()).getFileStatus(file).getLen();
    } catch (FileNotFoundException e) {
      return -1;
    }
  }

  @Override
  public void read(String name, long offset, ByteBuffer target) throws IOException {
    Path file = new Path(folder, name);
    byte[] bytes = new byte[target.remaining()];
    try (FSDataInputStream in = file.getFileSystem(hadoop.value()).open(file)) {
      in.readFully(offset, bytes);
    }
    target.put(bytes);
  }

  @Override
  public String toString() {
    return folder;
  }
}
