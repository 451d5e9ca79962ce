package pulsarscope.extension;

import java.util.Optional;
import org.apache.pulsar.common.naming.TopicName;

/** The cursors that the broker itself depends on, which are never unloaded. */
final class Exclusions {
    private Exclusions() {
    }

    /** Why the target is never unloaded, if it is not. */
    static Optional<String> reason(Target target, String replicatorPrefix) {
        String subscription = target.subscription();
        if (holdsTransactionState(target.topic())) {
            return Optional.of("its topic holds the state of transactions");
        }
        if (subscription.equals("pulsar.dedup")) {
            return Optional.of("it is the cursor of deduplication");
        }
        if (subscription.equals("__compaction")) {
            return Optional.of("it is the cursor of compaction");
        }
        if (subscription.startsWith(replicatorPrefix)) {
            return Optional.of("it is a cursor of geo-replication or of a shadow topic");
        }
        return Optional.empty();
    }

    private static boolean holdsTransactionState(TopicName topic) {
        String name = topic.getLocalName();
        return name.startsWith("__transaction_buffer_snapshot")
                || name.endsWith("__transaction_pending_ack")
                || name.startsWith("__transaction_log_")
                || name.startsWith("transaction_coordinator_assign");
    }
}
