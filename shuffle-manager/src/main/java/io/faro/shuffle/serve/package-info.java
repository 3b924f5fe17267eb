/** The owner's side: registering outputs for READ, and packing them for WRITE. Internal. */
package io.faro.shuffle.serve;
