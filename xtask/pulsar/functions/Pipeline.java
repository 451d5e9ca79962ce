import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Map;
import org.apache.pulsar.functions.api.Context;
import org.apache.pulsar.functions.api.Function;
import org.apache.pulsar.functions.api.Record;
import org.apache.pulsar.io.core.Sink;
import org.apache.pulsar.io.core.SinkContext;
import org.apache.pulsar.io.core.Source;
import org.apache.pulsar.io.core.SourceContext;
import org.apache.pulsar.io.core.annotations.FieldDoc;

/** A source, a function and a sink for the tests. */
public final class Pipeline {
    private Pipeline() {}

    /** What the built-in connector says that it takes. */
    public static final class Settings {
        @FieldDoc(required = true, defaultValue = "", help = "What each message begins with")
        public String prefix;

        @FieldDoc(defaultValue = "200", help = "The milliseconds between two messages")
        public int pause;

        @FieldDoc(defaultValue = "", sensitive = true, help = "Nothing checks it")
        public String pin;
    }

    /** Counts for ever. With {@code refuse}, it fails at each start, and quotes its settings. */
    public static final class Count implements Source<String> {
        private String prefix;
        private long pause;
        private long next;

        @Override
        public void open(Map<String, Object> settings, SourceContext context) {
            if (settings.containsKey("refuse")) {
                throw new IllegalStateException("cannot sign in with " + settings.get("password"));
            }
            prefix = String.valueOf(settings.getOrDefault("prefix", "number"));
            pause = Long.parseLong(String.valueOf(settings.getOrDefault("pause", 200)));
        }

        @Override
        public Record<String> read() throws InterruptedException {
            Thread.sleep(pause);
            String value = prefix + " " + next++;
            return () -> value;
        }

        @Override
        public void close() {}
    }

    /** Gives its input in capitals. With {@code refuse}, it throws, and quotes its password. */
    public static final class Shout implements Function<String, String> {
        @Override
        public String process(String input, Context context) {
            if (context.getUserConfigValue("refuse").isPresent()) {
                Object password = context.getUserConfigValueOrDefault("password", "nothing");
                throw new IllegalStateException("cannot sign in with " + password);
            }
            context.getLogger().error("shouting {}", input);
            return input.toUpperCase() + context.getUserConfigValueOrDefault("suffix", "");
        }
    }

    /** Adds each message to the file {@code path}, with its password. Without a path, it fails each. */
    public static final class Append implements Sink<String> {
        private Map<String, Object> settings;

        @Override
        public void open(Map<String, Object> settings, SinkContext context) {
            this.settings = settings;
        }

        @Override
        public void write(Record<String> record) throws Exception {
            if (!settings.containsKey("path")) {
                record.fail();
                return;
            }
            String line = record.getValue() + " " + settings.get("password") + "\n";
            Path path = Path.of(settings.get("path").toString());
            Files.writeString(path, line, StandardOpenOption.CREATE, StandardOpenOption.APPEND);
            record.ack();
        }

        @Override
        public void close() {}
    }
}
