/** Internal. Replaces merge joins by hash joins where nobody can tell, and memory is certain. */
package io.faro.sql.join;
