/** Internal. Sets of join keys in bounded memory. This package knows nothing of Spark. */
package io.faro.sql.keys;
