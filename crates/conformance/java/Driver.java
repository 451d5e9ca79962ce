import com.sun.net.httpserver.HttpServer;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyPairGenerator;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.apache.pulsar.client.api.AuthenticationFactory;
import org.apache.pulsar.client.api.ClientBuilder;
import org.apache.pulsar.client.api.CompressionType;
import org.apache.pulsar.client.api.Consumer;
import org.apache.pulsar.client.api.ConsumerBuilder;
import org.apache.pulsar.client.api.DeadLetterPolicy;
import org.apache.pulsar.client.api.Message;
import org.apache.pulsar.client.api.MessageId;
import org.apache.pulsar.client.api.MessageRouter;
import org.apache.pulsar.client.api.MessageRoutingMode;
import org.apache.pulsar.client.api.Producer;
import org.apache.pulsar.client.api.ProducerAccessMode;
import org.apache.pulsar.client.api.ProducerBuilder;
import org.apache.pulsar.client.api.PulsarClient;
import org.apache.pulsar.client.api.PulsarClientException;
import org.apache.pulsar.client.api.Reader;
import org.apache.pulsar.client.api.Schema;
import org.apache.pulsar.client.api.SubscriptionInitialPosition;
import org.apache.pulsar.client.api.SubscriptionType;
import org.apache.pulsar.client.api.TopicMetadata;
import org.apache.pulsar.client.api.schema.SchemaDefinition;
import org.apache.pulsar.client.api.transaction.Transaction;

/**
 * Pulsar's own client, driven by the tests. Each line of input is a command and its URL-encoded
 * arguments. Each answer is a line that begins with "= ", usually a count of what the broker allowed.
 */
public final class Driver {
    private final ClientBuilder clients;
    private final PulsarClient client;
    private final Map<String, Held> held = new ConcurrentHashMap<>();
    private Traffic traffic;

    private Driver(ClientBuilder clients, PulsarClient client) {
        this.clients = clients;
        this.client = client;
    }

    /** Takes the service URL and, if the cluster needs one, a token file. */
    public static void main(String[] args) throws Exception {
        // The client retries some refusals until this timeout.
        ClientBuilder builder = PulsarClient.builder().serviceUrl(args[0]).operationTimeout(6, TimeUnit.SECONDS);
        // Their log lines would fill the pipe within minutes, and block the client's threads.
        builder.loadConf(Map.of("statsIntervalSeconds", 0));
        if (args.length > 1) {
            builder.authentication(AuthenticationFactory.token(Files.readString(Path.of(args[1])).trim()));
        }
        try (PulsarClient client = builder.build();
                BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8))) {
            Driver driver = new Driver(builder, client);
            for (String line = input.readLine(); line != null; line = input.readLine()) {
                System.out.println("= " + driver.run(line));
            }
        } catch (Exception failure) {
            failure.printStackTrace();
            System.exit(1);
        }
        // The threads of clients that are still open would keep the process alive.
        System.exit(0);
    }

    /** Takes commands as HTTP bodies too, many at a time. It gives its port on loopback. */
    private int serve() throws Exception {
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext("/", exchange -> {
            int status = 200;
            Object answer;
            try {
                answer = run(new String(exchange.getRequestBody().readAllBytes(), StandardCharsets.UTF_8));
            } catch (Exception failure) {
                status = 500;
                answer = failure;
            }
            exchange.sendResponseHeaders(status, 0);
            exchange.getResponseBody().write(answer.toString().getBytes(StandardCharsets.UTF_8));
            exchange.close();
        });
        server.setExecutor(Executors.newCachedThreadPool());
        server.start();
        return server.getAddress().getPort();
    }

    private Object run(String line) throws Exception {
        String[] words = Arrays.stream(line.split(" "))
                .map(word -> URLDecoder.decode(word, StandardCharsets.UTF_8))
                .toArray(String[]::new);
        String topic = words[1];
        return switch (words[0]) {
            case "producers" -> open(Integer.parseInt(words[2]), () -> producer(topic).create());
            case "consumers" -> open(Integer.parseInt(words[2]),
                    () -> consumer(topic, words[3]).subscriptionType(SubscriptionType.valueOf(words[4])).subscribe());
            case "subscriptions" -> {
                int[] next = {0};
                yield open(Integer.parseInt(words[2]), () -> consumer(topic, "s" + next[0]++).subscribe());
            }
            case "send" -> send(topic, Integer.parseInt(words[2]), Integer.parseInt(words[3]));
            case "send-for" -> sendFor(topic, Integer.parseInt(words[2]), Integer.parseInt(words[3]));
            case "send-orders" -> sendOrders(topic, Integer.parseInt(words[2]));
            case "chunked" -> sendChunked(topic, Integer.parseInt(words[2]));
            case "send-text" -> sendText(topic, words[2], words[3]);
            case "send-encrypted" -> sendEncrypted(topic, Integer.parseInt(words[2]));
            case "send-twice" -> sendTwice(topic);
            case "receive" -> receive(topic, words[2], Integer.parseInt(words[3]), Boolean.parseBoolean(words[4]));
            case "drain" -> drain(topic, words[2], Integer.parseInt(words[3]), 1);
            case "drain-acknowledging" ->
                    drain(topic, words[2], Integer.parseInt(words[3]), Integer.parseInt(words[4]));
            case "subscribe-again" -> subscribeAgain(topic, Integer.parseInt(words[2]));
            case "consumer-with-token" -> consumerWithToken(topic, words[2], Path.of(words[3]));
            case "with-avro" -> open(1, () -> client.newProducer(avro(Integer.parseInt(words[2]))).topic(topic).create());
            case "serve" -> serve();
            case "stored" -> stored(topic);
            case "with-schema" -> open(1, () -> client.newProducer(Schema.STRING).topic(topic).create());
            case "first-publish" -> firstPublish(topic);
            case "start-traffic" -> {
                traffic = new Traffic(producer(topic).sendTimeout(0, TimeUnit.SECONDS).create(),
                        consumer(topic, "traffic").subscribe());
                yield "started";
            }
            case "stop-traffic" -> traffic.stop();
            case "send-delayed" -> sendDelayed(topic, Integer.parseInt(words[2]), Integer.parseInt(words[3]));
            case "start-producer" -> hold(words[2], new HeldProducer(topic, words[2], Integer.parseInt(words[3]),
                    words.length > 4 ? Style.valueOf(constant(words[4])) : Style.PLAIN));
            case "start-transaction" -> hold(words[2], new HeldTransaction(topic));
            case "start-acknowledgement" -> hold(words[2], new HeldAcknowledgement(topic, words[3]));
            case "start-consumer" -> hold(words[2], new HeldConsumer(
                    topic, words[2], words[3], SubscriptionType.valueOf(words[4]), Mode.valueOf(constant(words[5]))));
            case "start-reader" -> hold(words[2], new HeldReader(topic, words[2]));
            case "report" -> held(words[2]).report();
            case "stop" -> {
                held(words[2]).stop();
                yield "stopped";
            }
            default -> throw new IllegalArgumentException("no such command: " + words[0]);
        };
    }

    private String hold(String id, Held next) throws Exception {
        Held earlier = held.put(id, next);
        if (earlier != null && earlier.isOpen()) {
            throw new IllegalArgumentException("a client with this id is still open: " + id);
        }
        boolean isTransaction = next instanceof HeldTransaction || next instanceof HeldAcknowledgement;
        next.start(clients.clone().enableTransaction(isTransaction).build());
        return "started";
    }

    private static String constant(String word) {
        return word.toUpperCase(Locale.ROOT).replace('-', '_');
    }

    private Held held(String id) {
        Held found = held.get(id);
        if (found == null) {
            throw new IllegalArgumentException("no client has this id: " + id);
        }
        return found;
    }

    private ProducerBuilder<byte[]> producer(String topic) {
        return client.newProducer().topic(topic).enableBatching(false).sendTimeout(6, TimeUnit.SECONDS);
    }

    private ConsumerBuilder<byte[]> consumer(String topic, String subscription) {
        return client.newConsumer().topic(topic).subscriptionName(subscription)
                .subscriptionType(SubscriptionType.Shared)
                .subscriptionInitialPosition(SubscriptionInitialPosition.Earliest);
    }

    /** How many of these can be open at once. */
    private int open(int wanted, Callable<AutoCloseable> opener) throws Exception {
        List<AutoCloseable> opened = new ArrayList<>();
        try {
            while (opened.size() < wanted) {
                opened.add(opener.call());
            }
        } catch (PulsarClientException refusal) {
            // The count says it.
        }
        for (AutoCloseable each : opened) {
            each.close();
        }
        return opened.size();
    }

    /** How many messages the broker acknowledges before it refuses one. */
    private int send(String topic, int count, int size) {
        int sent = 0;
        try (Producer<byte[]> producer = producer(topic).create()) {
            for (; sent < count; sent++) {
                producer.send(new byte[size]);
            }
        } catch (PulsarClientException refusal) {
            // The count says it.
        }
        return sent;
    }

    /** How many get through in the time, on a connection of their own: a broker throttles a whole one. */
    private int sendFor(String topic, int seconds, int most) throws PulsarClientException {
        try (PulsarClient own = clients.build();
                Producer<byte[]> producer = own.newProducer().topic(topic).enableBatching(false).create()) {
            long end = System.nanoTime() + TimeUnit.SECONDS.toNanos(seconds);
            int sent = 0;
            for (; sent < most && System.nanoTime() < end; sent++) {
                producer.send(new byte[100]);
            }
            return sent;
        }
    }

    private int sendDelayed(String topic, int count, int seconds) throws Exception {
        try (Producer<byte[]> producer = producer(topic).create()) {
            for (int number = 0; number < count; number++) {
                producer.newMessage().value(payload(number)).deliverAfter(seconds, TimeUnit.SECONDS).send();
            }
        }
        return count;
    }

    /** Compressed messages in chunks, none of which a broker can decompress alone. */
    private int sendChunked(String topic, int count) throws Exception {
        ProducerBuilder<byte[]> builder = producer(topic).enableChunking(true).compressionType(CompressionType.LZ4);
        byte[] noise;
        try {
            ProducerBuilder.class.getMethod("chunkMaxMessageSize", int.class).invoke(builder, 10_000);
            noise = new byte[25_000];
        } catch (NoSuchMethodException olderClient) {
            // It makes chunks only of what is over the broker's limit of 5 MiB.
            noise = new byte[6 << 20];
        }
        new Random(1).nextBytes(noise);
        try (Producer<byte[]> producer = builder.create()) {
            for (int number = 0; number < count; number++) {
                producer.send(noise);
            }
        }
        return count;
    }

    /** One message outside a batch, whose event was at 08:00 UTC on 5 January 2026. */
    private int sendText(String topic, String key, String text) throws Exception {
        try (Producer<byte[]> producer = producer(topic).create()) {
            producer.newMessage().key(key).eventTime(1_767_600_000_000L)
                    .value(text.getBytes(StandardCharsets.UTF_8)).send();
        }
        return 1;
    }

    /** One batch, under a key that is then thrown away. */
    private int sendEncrypted(String topic, int count) throws Exception {
        byte[] encoded = KeyPairGenerator.getInstance("RSA").generateKeyPair().getPublic().getEncoded();
        String pem = "-----BEGIN PUBLIC KEY-----\n" + Base64.getMimeEncoder().encodeToString(encoded)
                + "\n-----END PUBLIC KEY-----\n";
        String key = Base64.getEncoder().encodeToString(pem.getBytes(StandardCharsets.UTF_8));
        try (Producer<byte[]> producer = producer(topic).enableBatching(true)
                .batchingMaxPublishDelay(1, TimeUnit.MINUTES).addEncryptionKey("test")
                .defaultCryptoKeyReader("data:application/x-pem-file;base64," + key).create()) {
            for (int number = 0; number < count; number++) {
                producer.sendAsync(payload(number));
            }
            producer.flush();
        }
        return count;
    }

    /** An Avro record, with a number that no double can hold. */
    public static final class Order {
        long id;
        String customer;
        List<String> items;
    }

    /** Sends them compressed, in batches of five. */
    private int sendOrders(String topic, int count) throws Exception {
        try (Producer<Order> producer = client.newProducer(Schema.AVRO(Order.class)).topic(topic)
                .compressionType(CompressionType.LZ4).messageRoutingMode(MessageRoutingMode.CustomPartition)
                .messageRouter(new InFives()).batchingMaxMessages(5)
                .batchingMaxPublishDelay(1, TimeUnit.MINUTES).create()) {
            for (int number = 0; number < count; number++) {
                Order order = new Order();
                order.id = (1L << 53) + 1 + number;
                order.customer = "Zo\u00eb <" + number + ">";
                order.items = List.of("tea", "cup");
                producer.newMessage().key("order-" + number).property("number", Integer.toString(number))
                        .value(order).sendAsync();
            }
            producer.flush();
        }
        return count;
    }

    private static final class InFives implements MessageRouter {
        private static final long serialVersionUID = 1;

        @Override
        public int choosePartition(Message<?> message, TopicMetadata topic) {
            return Integer.parseInt(message.getProperty("number")) / 5 % topic.numPartitions();
        }
    }

    private static byte[] payload(int number) {
        return Integer.toString(number).getBytes(StandardCharsets.UTF_8);
    }

    /** How many messages are stored after one is sent again, as after a lost acknowledgement. */
    private int sendTwice(String topic) throws Exception {
        for (int attempt = 0; attempt < 2; attempt++) {
            try (Producer<byte[]> producer = producer(topic).producerName("same").create()) {
                producer.newMessage().sequenceId(1).value(new byte[1]).send();
            }
        }
        return stored(topic);
    }

    /** How many messages arrive within the time, asked for one by one. */
    private int receive(String topic, String subscription, int seconds, boolean acknowledge) throws Exception {
        int received = 0;
        try (Consumer<byte[]> consumer = consumer(topic, subscription).receiverQueueSize(1).subscribe()) {
            long end = System.nanoTime() + TimeUnit.SECONDS.toNanos(seconds);
            while (System.nanoTime() < end) {
                Message<byte[]> message = consumer.receive(100, TimeUnit.MILLISECONDS);
                if (message != null) {
                    received++;
                    if (acknowledge) {
                        consumer.acknowledge(message);
                    }
                }
            }
        }
        return received;
    }

    /** How many of the expected messages arrive before a pause. Every so manyth is acknowledged; for 0, none. */
    private int drain(String topic, String subscription, int expected, int every) throws Exception {
        int received = 0;
        try (Consumer<byte[]> consumer = consumer(topic, subscription).receiverQueueSize(1)
                .acknowledgmentGroupTime(0, TimeUnit.SECONDS).subscribe()) {
            for (Message<byte[]> next; received < expected && (next = consumer.receive(6, TimeUnit.SECONDS)) != null;) {
                if (++received % Math.max(every, 1) == 0 && every > 0) {
                    consumer.acknowledge(next);
                }
            }
        }
        return received;
    }

    /** How often one consumer may subscribe. A broker knows it by its host, its name and its number in its client. */
    private int subscribeAgain(String topic, int times) throws Exception {
        int count = 0;
        for (int attempt = 0; attempt < times && count == attempt; attempt++) {
            try (PulsarClient own = clients.clone().build()) {
                count += open(1, () -> own.newConsumer().topic(topic).subscriptionName("again").consumerName("same")
                        .subscribe());
            }
        }
        return count;
    }

    private int consumerWithToken(String topic, String subscription, Path token) throws Exception {
        try (PulsarClient own =
                clients.clone().authentication(AuthenticationFactory.token(Files.readString(token).trim())).build()) {
            return open(1, () -> own.newConsumer().topic(topic).subscriptionName(subscription).subscribe());
        }
    }

    /** A record of so many optional fields, and so compatible with any other such. */
    private static Schema<Object> avro(int fields) {
        List<String> all = new ArrayList<>();
        while (all.size() < fields) {
            all.add("{\"name\":\"f" + all.size() + "\",\"type\":\"int\",\"default\":0}");
        }
        String definition = "{\"type\":\"record\",\"name\":\"Row\",\"fields\":" + all + "}";
        return Schema.AVRO(SchemaDefinition.builder().withJsonDef(definition).build());
    }

    /** Milliseconds from creating a producer to the acknowledgement of its first message. */
    private long firstPublish(String topic) throws Exception {
        long start = System.nanoTime();
        try (Producer<byte[]> producer = producer(topic).create()) {
            producer.send(new byte[1]);
            return TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - start);
        }
    }

    /** Numbered messages that flow from a producer to a consumer until they are stopped. */
    private static final class Traffic {
        private final ScheduledExecutorService threads = Executors.newScheduledThreadPool(2);
        private final AtomicInteger sent = new AtomicInteger();
        private final Set<String> received = ConcurrentHashMap.newKeySet();
        private final Producer<byte[]> producer;
        private final Consumer<byte[]> consumer;
        private final Future<?> sending;

        Traffic(Producer<byte[]> producer, Consumer<byte[]> consumer) {
            this.producer = producer;
            this.consumer = consumer;
            sending = threads.scheduleWithFixedDelay(
                    () -> producer.sendAsync(payload(sent.getAndIncrement())),
                    0, 20, TimeUnit.MILLISECONDS);
            threads.submit(() -> {
                while (true) {
                    Message<byte[]> message = consumer.receive();
                    received.add(new String(message.getValue(), StandardCharsets.UTF_8));
                    consumer.acknowledgeAsync(message);
                }
            });
        }

        /** How many were sent, and how many of those arrived. */
        String stop() throws Exception {
            sending.cancel(false);
            long end = System.nanoTime() + TimeUnit.SECONDS.toNanos(90);
            do {
                Thread.sleep(200);
            } while (received.size() < sent.get() && System.nanoTime() < end);
            threads.shutdownNow();
            producer.close();
            consumer.close();
            return sent + " " + received.size();
        }
    }

    private int stored(String topic) throws Exception {
        int count = 0;
        try (Reader<byte[]> reader = client.newReader().topic(topic).startMessageId(MessageId.earliest).create()) {
            while (reader.readNext(1, TimeUnit.SECONDS) != null) {
                count++;
            }
        }
        return count;
    }

    /** A client that stays open between commands, on its own connection so that stats tell it apart. */
    private abstract static class Held {
        private PulsarClient client;

        abstract void open(PulsarClient client) throws Exception;

        /** One line of JSON. */
        abstract String report();

        void finish() throws Exception {
            // Most have no work in hand.
        }

        final void start(PulsarClient own) throws Exception {
            client = own;
            open(own);
        }

        final boolean isOpen() {
            return !client.isClosed();
        }

        final void stop() throws Exception {
            if (isOpen()) {
                finish();
                client.close();
            }
        }
    }

    /** Sends one message in a transaction, and leaves that open. */
    private static final class HeldTransaction extends Held {
        private final String topic;
        private String id;

        HeldTransaction(String topic) {
            this.topic = topic;
        }

        @Override
        void open(PulsarClient client) throws Exception {
            Transaction open = client.newTransaction().withTransactionTimeout(1, TimeUnit.HOURS).build().get();
            client.newProducer().topic(topic).sendTimeout(0, TimeUnit.SECONDS).create()
                    .newMessage(open).value(payload(0)).send();
            id = open.getTxnID().toString();
        }

        @Override
        String report() {
            return "{\"id\":\"" + id + "\"}";
        }
    }

    /** Acknowledges one message in a transaction, and commits that when it is stopped. */
    private static final class HeldAcknowledgement extends Held {
        private final String topic;
        private final String subscription;
        private Transaction open;

        HeldAcknowledgement(String topic, String subscription) {
            this.topic = topic;
            this.subscription = subscription;
        }

        @Override
        void open(PulsarClient client) throws Exception {
            open = client.newTransaction().withTransactionTimeout(1, TimeUnit.HOURS).build().get();
            Consumer<byte[]> consumer = client.newConsumer().topic(topic).subscriptionName(subscription)
                    .subscriptionType(SubscriptionType.Shared).subscribe();
            consumer.acknowledgeAsync(consumer.receive().getMessageId(), open).get();
        }

        @Override
        void finish() throws Exception {
            open.commit().get();
        }

        @Override
        String report() {
            return "{\"id\":\"" + open.getTxnID() + "\"}";
        }
    }

    /** HOT gives 85% of the messages one key. IMPATIENT gives a send up after three seconds. */
    private enum Style { PLAIN, HOT, IMPATIENT, BATCHED, EXCLUSIVE }

    /** Sends the numbers from 0 upwards. */
    private static final class HeldProducer extends Held {
        private static final int KEYS = 13;
        private static final int FLUSH_SECONDS = 30;

        private final ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor();
        private final AtomicInteger next = new AtomicInteger();
        private final AtomicInteger confirmed = new AtomicInteger();
        private final AtomicInteger failed = new AtomicInteger();
        private final AtomicInteger unanswered = new AtomicInteger();
        private final String topic;
        private final String name;
        private final int perSecond;
        private final Style style;

        HeldProducer(String topic, String name, int perSecond, Style style) {
            if (perSecond < 1) {
                throw new IllegalArgumentException("the rate must be at least 1 a second, not " + perSecond);
            }
            this.topic = topic;
            this.name = name;
            this.perSecond = perSecond;
            this.style = style;
        }

        @Override
        void open(PulsarClient client) throws Exception {
            Producer<byte[]> producer = client.newProducer().topic(topic).producerName(name)
                    .enableBatching(style == Style.BATCHED).batchingMaxPublishDelay(100, TimeUnit.MILLISECONDS)
                    .accessMode(style == Style.EXCLUSIVE ? ProducerAccessMode.Exclusive : ProducerAccessMode.Shared)
                    .sendTimeout(style == Style.IMPATIENT ? 3 : 0, TimeUnit.SECONDS)
                    .messageRouter(new ByNumber()).create();
            timer.scheduleAtFixedRate(
                    () -> sendNext(producer), 0, TimeUnit.SECONDS.toNanos(1) / perSecond, TimeUnit.NANOSECONDS);
        }

        private void sendNext(Producer<byte[]> producer) {
            int number = next.getAndIncrement();
            unanswered.incrementAndGet();
            int key = style != Style.HOT ? number % KEYS : number % 20 < 17 ? 0 : number;
            producer.newMessage().key("key-" + key).value(payload(number)).sendAsync()
                    .handle((id, failure) -> (failure == null ? confirmed : failed).incrementAndGet())
                    .whenComplete((done, failure) -> unanswered.decrementAndGet());
        }

        /** Gives up in the end, because a full backlog quota can hold messages back for ever. */
        @Override
        void finish() throws Exception {
            timer.shutdown();
            timer.awaitTermination(FLUSH_SECONDS, TimeUnit.SECONDS);
            long end = System.nanoTime() + TimeUnit.SECONDS.toNanos(FLUSH_SECONDS);
            while (unanswered.get() > 0 && System.nanoTime() < end) {
                Thread.sleep(10);
            }
        }

        @Override
        String report() {
            return "{\"sent\":" + confirmed + ",\"failed\":" + failed + "}";
        }
    }

    /** Routing by so few keys could leave a partition empty. */
    private static final class ByNumber implements MessageRouter {
        private static final long serialVersionUID = 1;

        @Override
        public int choosePartition(Message<?> message, TopicMetadata topic) {
            return number(message) % topic.numPartitions();
        }
    }

    private enum Mode {
        ACK, ACK_MOST, NOACK, STALL, SLOW, SLOW_WITH_ROOM, NACK, NACK_TO_DEAD_LETTER;

        boolean isSlow() {
            return this == SLOW || this == SLOW_WITH_ROOM;
        }

        boolean acknowledges(int number) {
            return this == ACK || isSlow() || this == ACK_MOST && number % 10 != 0;
        }
    }

    private static final class HeldConsumer extends Held {
        private final Tally tally = new Tally();
        private final String topic;
        private final String name;
        private final String subscription;
        private final SubscriptionType type;
        private final Mode mode;

        HeldConsumer(String topic, String name, String subscription, SubscriptionType type, Mode mode) {
            this.topic = topic;
            this.name = name;
            this.subscription = subscription;
            this.type = type;
            this.mode = mode;
        }

        @Override
        void open(PulsarClient client) throws Exception {
            // While acknowledgements wait in a group, the client hides their messages' return.
            ConsumerBuilder<byte[]> builder = client.newConsumer().topic(topic).consumerName(name)
                    .subscriptionName(subscription).subscriptionType(type)
                    .subscriptionInitialPosition(SubscriptionInitialPosition.Earliest)
                    .isAckReceiptEnabled(true).acknowledgmentGroupTime(0, TimeUnit.SECONDS)
                    .negativeAckRedeliveryDelay(1, TimeUnit.SECONDS);
            if (mode == Mode.NACK_TO_DEAD_LETTER) {
                builder.deadLetterPolicy(DeadLetterPolicy.builder().maxRedeliverCount(2).build());
            }
            if (mode.isSlow()) {
                builder.receiverQueueSize(mode == Mode.SLOW ? 50 : 100_000);
            }
            if (mode == Mode.STALL) {
                builder.receiverQueueSize(10).subscribe();
            } else {
                builder.messageListener(this::handle).subscribe();
            }
        }

        private void handle(Consumer<byte[]> consumer, Message<byte[]> message) {
            int number = number(message);
            tally.received(number);
            if (mode.isSlow()) {
                LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(20));
            }
            if (mode == Mode.NACK || mode == Mode.NACK_TO_DEAD_LETTER) {
                consumer.negativeAcknowledge(message);
            }
            if (mode.acknowledges(number)) {
                consumer.acknowledgeAsync(message).thenRun(() -> tally.confirmed(number));
            }
        }

        @Override
        String report() {
            return tally.json();
        }
    }

    private static final class HeldReader extends Held {
        private final Tally tally = new Tally();
        private final String topic;
        private final String name;

        HeldReader(String topic, String name) {
            this.topic = topic;
            this.name = name;
        }

        @Override
        void open(PulsarClient client) throws Exception {
            client.newReader().topic(topic).readerName(name).startMessageId(MessageId.earliest)
                    .readerListener((reader, message) -> tally.received(number(message))).create();
        }

        @Override
        String report() {
            return tally.json();
        }
    }

    /** Which numbers arrived, and which came again. */
    private static final class Tally {
        private static final int MOST_LISTED = 2000;

        private final Set<Integer> distinct = new HashSet<>();
        private final Set<Integer> withReceipt = new HashSet<>();
        private final SortedSet<Integer> again = new TreeSet<>();
        private int received;
        private int returnedAfterReceipt;
        private int first = -1;

        synchronized void received(int number) {
            if (received++ == 0) {
                first = number;
            }
            if (!distinct.add(number)) {
                again.add(number);
            }
            if (withReceipt.contains(number)) {
                returnedAfterReceipt++;
            }
        }

        synchronized void confirmed(int number) {
            withReceipt.add(number);
        }

        synchronized String json() {
            return "{\"received\":" + received + ",\"distinct\":" + distinct.size()
                    + ",\"returnedAfterReceipt\":" + returnedAfterReceipt + ",\"first\":" + first
                    + ",\"again\":" + again.stream().limit(MOST_LISTED).toList() + "}";
        }
    }

    /** The number in a message, or -1 for one from `send`, which has none. */
    private static int number(Message<?> message) {
        try {
            return Integer.parseInt(new String(message.getData(), StandardCharsets.UTF_8));
        } catch (NumberFormatException unnumbered) {
            return -1;
        }
    }
}
