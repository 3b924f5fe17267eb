/** Internal. The hash table that combines the rows of each key. */
package io.faro.sql.combine;
