import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.bookkeeper.mledger.Entry;
import org.apache.pulsar.broker.service.plugin.EntryFilter;
import org.apache.pulsar.broker.service.plugin.FilterContext;

/** Entry filters for the proofs. Each is packed as a NAR of its own name. */
public final class Filters {
    private Filters() {
    }

    public static class Accept implements EntryFilter {
        @Override
        public FilterResult filterEntry(Entry entry, FilterContext context) {
            return FilterResult.ACCEPT;
        }

        @Override
        public void close() {
            // Nothing is held.
        }
    }

    public static final class Reject extends Accept {
        @Override
        public FilterResult filterEntry(Entry entry, FilterContext context) {
            return FilterResult.REJECT;
        }
    }

    /** Throws at a topic's first message with the key "poison". The dispatcher then reads no more. */
    public static final class Faulty extends Accept {
        private static final Set<String> FAILED = ConcurrentHashMap.newKeySet();

        @Override
        public FilterResult filterEntry(Entry entry, FilterContext context) {
            var metadata = context.getMsgMetadata();
            boolean isPoison = metadata != null && metadata.hasPartitionKey()
                    && metadata.getPartitionKey().equals("poison");
            if (isPoison && FAILED.add(context.getSubscription().getTopicName())) {
                throw new IllegalStateException("this filter has a fault");
            }
            return FilterResult.ACCEPT;
        }
    }
}
