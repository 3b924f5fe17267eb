/** Gets blocks' bytes from mapped files, by READ and by WRITE. Internal. */
package io.faro.shuffle.fetch;
