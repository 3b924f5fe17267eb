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
  public boolean folderExists() throws IOException {
    Path path = new Path(folder);
    return path.getFileSystem(hadoop.value()).exists(path);
  }

  @Override
  public Reader open(String name) throws IOException {
    Path file = new Path(folder, name);
    FSDataInputStream in = file.getFileSystem(hadoop.value()).open(file);
    return new Reader() {
      @Override
      public void read(long offset, ByteBuffer target) throws IOException {
        // A read at a position would open a local file again, and start a new request to S3.
        in.seek(offset);
        in.readFully(target.array(), target.arrayOffset() + target.position(), target.remaining());
        target.position(target.limit());
      }

      @Override
      public void close() throws IOException {
        in.close();
      }
    };
  }

  @Override
  public String toString() {
    return folder;
  }
}
