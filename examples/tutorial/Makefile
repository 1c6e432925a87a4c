CFLAGS = -O3 -march=native -ffp-contract=off -fopenmp

edges: main.o edges.o
	$(CC) $(CFLAGS) -o $@ $^

main.o edges.o: edges.h

clean:
	rm -f edges *.o
