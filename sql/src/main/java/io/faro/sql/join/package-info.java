/** Internal. Replaces merge joins by hash joins where that is proven safe. */
package io.faro.sql.join;
