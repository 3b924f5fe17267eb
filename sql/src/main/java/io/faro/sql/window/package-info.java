/** Internal. Windows that stream, and the best rows of each group. */
package io.faro.sql.window;
