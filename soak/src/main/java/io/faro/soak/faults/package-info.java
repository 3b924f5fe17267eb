/** Random jobs under random faults. */
package io.faro.soak.faults;
