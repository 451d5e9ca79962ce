import com.google.protobuf.EnumValue;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Time;
import java.sql.Timestamp;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Date;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.apache.pulsar.client.api.AuthenticationFactory;
import org.apache.pulsar.client.api.ClientBuilder;
import org.apache.pulsar.client.api.CompressionType;
import org.apache.pulsar.client.api.Message;
import org.apache.pulsar.client.api.MessageId;
import org.apache.pulsar.client.api.Producer;
import org.apache.pulsar.client.api.PulsarClient;
import org.apache.pulsar.client.api.Reader;
import org.apache.pulsar.client.api.Schema;
import org.apache.pulsar.client.api.schema.SchemaDefinition;
import org.apache.pulsar.common.schema.KeyValue;
import org.apache.pulsar.common.schema.KeyValueEncodingType;

/** Pulsar's own client, writing and reading messages of every kind. It is driven as `Driver` is. */
public final class MessageDriver {
    private static final Instant MOMENT = Instant.parse("2026-01-05T08:00:00.123Z");
    private static final String TEXT = "Zo\u00eb <\u65e5\u672c> \ud83d\ude00";

    private final PulsarClient client;

    private MessageDriver(PulsarClient client) {
        this.client = client;
    }

    public static void main(String[] args) throws Exception {
        ClientBuilder builder = PulsarClient.builder().serviceUrl(args[0]).loadConf(Map.of("statsIntervalSeconds", 0));
        if (args.length > 1) {
            builder.authentication(AuthenticationFactory.token(Files.readString(Path.of(args[1])).trim()));
        }
        try (PulsarClient client = builder.build();
             BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8))) {
            MessageDriver driver = new MessageDriver(client);
            for (String line = input.readLine(); line != null; line = input.readLine()) {
                String[] words = Arrays.stream(line.split(" "))
                        .map(word -> URLDecoder.decode(word, StandardCharsets.UTF_8))
                        .toArray(String[]::new);
                System.out.println("= " + driver.run(words));
            }
        } catch (Exception failure) {
            System.out.println("= " + failure.toString().replace('\n', ' '));
        }
        System.exit(0);
    }

    private Object run(String[] words) throws Exception {
        String topic = words[1];
        return switch (words[0]) {
            case "write-all" -> writeAll(topic);
            case "compare-all" -> compareAll(topic);
            case "write-versions" -> writeVersions(topic, words[2]);
            case "write-large" -> writeLarge(topic);
            case "fill" -> fill(topic, words[2], Integer.parseInt(words[3]));
            case "count" -> count(topic, Integer.parseInt(words[2]));
            case "stream" -> stream(topic, Integer.parseInt(words[2]), Integer.parseInt(words[3]));
            default -> throw new IllegalArgumentException("no such command: " + words[0]);
        };
    }

    /** With a number that no double can hold. */
    public static class Order {
        public long id = (1L << 53) + 1;
        public String customer = TEXT;
        public List<String> items = new ArrayList<>(List.of("tea", "cup"));

        @Override
        public String toString() {
            return id + customer + items;
        }
    }

    /** With Avro's logical types. */
    public static final class Dated extends Order {
        public LocalDate day = LocalDate.of(2026, 1, 5);
        public Instant at = MOMENT;

        @Override
        public String toString() {
            return super.toString() + day + at;
        }
    }

    private record Sample<T>(String kind, Schema<T> schema, T value) {
    }

    private static List<Sample<?>> samples() {
        EnumValue protobuf = EnumValue.newBuilder().setName(TEXT).setNumber(7).build();
        Schema<Dated> dated = Schema.AVRO(SchemaDefinition.<Dated>builder().withPojo(Dated.class)
                .withJSR310ConversionEnabled(true).build());
        return List.of(
                new Sample<>("bytes", Schema.BYTES, new byte[] {0, 1, -1}),
                new Sample<>("string", Schema.STRING, TEXT),
                new Sample<>("json", Schema.JSON(Order.class), new Order()),
                new Sample<>("avro", dated, new Dated()),
                new Sample<>("protobuf", Schema.PROTOBUF(EnumValue.class), protobuf),
                new Sample<>("protobuf-native", Schema.PROTOBUF_NATIVE(EnumValue.class), protobuf),
                new Sample<>("boolean", Schema.BOOL, true),
                new Sample<>("int8", Schema.INT8, Byte.MIN_VALUE),
                new Sample<>("int16", Schema.INT16, Short.MIN_VALUE),
                new Sample<>("int32", Schema.INT32, Integer.MIN_VALUE),
                new Sample<>("int64", Schema.INT64, Long.MAX_VALUE),
                new Sample<>("float", Schema.FLOAT, 0.1f),
                new Sample<>("double", Schema.DOUBLE, -2.5e-7),
                new Sample<>("date", Schema.DATE, Date.from(MOMENT)),
                new Sample<>("time", Schema.TIME, new Time(MOMENT.toEpochMilli())),
                new Sample<>("timestamp", Schema.TIMESTAMP, Timestamp.from(MOMENT)),
                new Sample<>("instant", Schema.INSTANT, MOMENT.plusNanos(456_789)),
                new Sample<>("local-date", Schema.LOCAL_DATE, LocalDate.of(2026, 1, 5)),
                new Sample<>("local-time", Schema.LOCAL_TIME, LocalTime.of(8, 0, 0, 123_456_789)),
                new Sample<>("local-date-time", Schema.LOCAL_DATE_TIME, LocalDateTime.of(2026, 1, 5, 8, 0, 1)),
                pair("inline", KeyValueEncodingType.INLINE),
                pair("separated", KeyValueEncodingType.SEPARATED));
    }

    private static Sample<KeyValue<Integer, Order>> pair(String kind, KeyValueEncodingType encoding) {
        return new Sample<>(kind, Schema.KeyValue(Schema.INT32, Schema.AVRO(Order.class), encoding),
                new KeyValue<>(7, new Order()));
    }

    /** Each sample twice in each codec, on a topic of its own. Every other codec has them in a batch. */
    private int writeAll(String prefix) throws Exception {
        for (Sample<?> sample : samples()) {
            write(prefix + sample.kind(), sample);
        }
        return samples().size();
    }

    private <T> void write(String topic, Sample<T> sample) throws Exception {
        for (CompressionType codec : CompressionType.values()) {
            // Java leaves a small message uncompressed, unless it is told otherwise.
            try (Producer<T> producer = client.newProducer(sample.schema()).topic(topic).compressionType(codec)
                    .loadConf(Map.of("compressMinMsgBodySize", 0))
                    .enableBatching((codec.ordinal() + sample.kind().length()) % 2 == 0)
                    .batchingMaxPublishDelay(1, TimeUnit.MINUTES).create()) {
                for (int twice = 0; twice < 2; twice++) {
                    producer.newMessage().property("codec", codec.name()).property(TEXT, TEXT)
                            .value(sample.value()).sendAsync();
                }
                producer.flush();
            }
        }
    }

    /** The kinds whose message with the property `from` differs from the sample. */
    private List<String> compareAll(String prefix) throws Exception {
        List<String> differing = new ArrayList<>();
        for (Sample<?> sample : samples()) {
            try (Reader<?> reader = client.newReader(sample.schema()).topic(prefix + sample.kind())
                    .startMessageId(MessageId.earliest).create()) {
                Message<?> message = reader.readNext(10, TimeUnit.SECONDS);
                while (message != null && !message.hasProperty("from")) {
                    message = reader.readNext(10, TimeUnit.SECONDS);
                }
                if (message == null || !TEXT.equals(message.getProperty(TEXT))
                        || !isSame(message.getValue(), sample.value())) {
                    differing.add(sample.kind());
                }
            }
        }
        return differing;
    }

    private static boolean isSame(Object read, Object sample) {
        boolean hasNoEquals = sample instanceof Order || sample instanceof KeyValue;
        return hasNoEquals ? read.toString().equals(sample.toString()) : Objects.deepEquals(read, sample);
    }

    /** One message for each of these versions of a record, `old` or `new`. */
    private int writeVersions(String topic, String kinds) throws Exception {
        for (String kind : kinds.split(",")) {
            String extra = kind.equals("old") ? "" : ",{\"name\":\"note\",\"type\":\"string\",\"default\":\"\"}";
            String definition = "{\"type\":\"record\",\"name\":\"Row\",\"fields\":[{\"name\":\"n\",\"type\":\"int\"}"
                    + extra + "]}";
            Schema<?> schema = Schema.AVRO(SchemaDefinition.builder().withJsonDef(definition).build());
            try (Producer<byte[]> producer = client.newProducer(Schema.AUTO_PRODUCE_BYTES(schema)).topic(topic)
                    .enableBatching(false).create()) {
                producer.send(kind.equals("old") ? new byte[] {2} : new byte[] {4, 2, 'x'});
            }
        }
        return 1;
    }

    /** A text over the broker's limit even when it is compressed, and so in chunks. It gives its hash. */
    private int writeLarge(String topic) throws Exception {
        String text = new Random(1).ints(7 << 20, '0', 'z').collect(
                StringBuilder::new, StringBuilder::appendCodePoint, StringBuilder::append).toString();
        try (Producer<String> producer = client.newProducer(Schema.STRING).topic(topic).enableBatching(false)
                .enableChunking(true).compressionType(CompressionType.LZ4).create()) {
            producer.send(text);
        }
        return text.hashCode();
    }

    /** About 500 bytes, as JSON and as Avro. */
    public static final class Event {
        public long id;
        public long at;
        public String customer;
        public String region;
        public int totalCents;
        public String note;
    }

    private static Event event(int number, String filler, int length) {
        Event event = new Event();
        event.id = number;
        event.at = System.currentTimeMillis();
        event.customer = "customer-" + number % 5000;
        event.region = number % 3 == 0 ? "eu" : "us";
        event.totalCents = number % 10_000;
        event.note = filler.substring(number % 1000, number % 1000 + length);
        return event;
    }

    private static String filler() {
        return new Random(1).ints(2000, 'a', 'z').collect(
                StringBuilder::new, StringBuilder::appendCodePoint, StringBuilder::append).toString();
    }

    /** With the client's default batches. */
    private int fill(String topic, String kind, int count) throws Exception {
        boolean isAvro = kind.equals("avro");
        String filler = filler();
        try (Producer<Event> producer = client.newProducer(isAvro ? Schema.AVRO(Event.class) : Schema.JSON(Event.class))
                .topic(topic).blockIfQueueFull(true).sendTimeout(0, TimeUnit.SECONDS).create()) {
            for (int number = 0; number < count; number++) {
                producer.newMessage().key("order-" + number).value(event(number, filler, isAvro ? 465 : 400)).sendAsync();
            }
            producer.flush();
        }
        return count;
    }

    /** Milliseconds for a reader to get so many messages. It decodes none. */
    private long count(String topic, int count) throws Exception {
        long start = System.nanoTime();
        try (Reader<byte[]> reader = client.newReader().topic(topic).startMessageId(MessageId.earliest).create()) {
            for (int number = 0; number < count; number++) {
                reader.readNext();
            }
            return TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - start);
        }
    }

    /** Publishes at a steady rate for so long, and gives the milliseconds that it took. */
    private long stream(String topic, int perSecond, int seconds) throws Exception {
        String filler = filler();
        try (Producer<Event> producer = client.newProducer(Schema.JSON(Event.class)).topic(topic)
                .blockIfQueueFull(true).create()) {
            long start = System.nanoTime();
            for (int number = 0; number < perSecond * seconds; number++) {
                LockSupport.parkNanos(start + number * (1_000_000_000L / perSecond) - System.nanoTime());
                producer.newMessage().value(event(number, filler, 400)).sendAsync();
            }
            producer.flush();
            return TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - start);
        }
    }
}
